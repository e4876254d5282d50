"""One script for each experiment. Installed, this folder is `jaxseq.experiments`."""
