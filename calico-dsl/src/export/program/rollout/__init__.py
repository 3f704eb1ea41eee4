"""The programs with which Salt and Ansible change a cluster (`cluster`) and watch each host (`health`).

They run under the engine's own Python, 3.6 or later, and use only its standard library. What changed goes to standard
output, closed by the line `changed=yes`. Notes and errors go to standard error.
"""
