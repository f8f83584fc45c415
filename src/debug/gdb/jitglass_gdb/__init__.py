"""The script that `jitglass debug` runs inside gdb. session.py is its start."""
