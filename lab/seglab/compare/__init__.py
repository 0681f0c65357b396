"""Every method and baseline on one data set."""
