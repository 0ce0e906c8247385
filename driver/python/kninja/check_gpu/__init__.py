"""`python -m kninja.check_gpu` runs kninja's GPU code on this machine, and checks its values."""
