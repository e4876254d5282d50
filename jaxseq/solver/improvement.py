def improvement(job: object) -> None:
    raise NotImplementedError
