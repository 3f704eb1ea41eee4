"""The program with which Salt and Ansible roll a plan out.

`site` runs beside the engine, and decides which hosts take which stage. `agent` takes a stage on one host. Both
run under the engine's own Python, 3.6 or later, and use only its standard library.
"""

from typing import Dict

# The text of each module and shell script, by its file's name.
FILES: Dict[str, str] = {}
