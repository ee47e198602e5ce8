"""Reading the local daemons and their children from /proc."""
