# Retires a host that has left the plan: removes Calico and all that roll-outs installed on it, and releases its addresses.
# Usage: ansible-playbook -i INVENTORY retire-host.yml -e calico_host=INVENTORY_NAME [-e calico_node=NODE_NAME]
# For a machine that is gone for good, add `--skip-tags hosts`.

- name: Find a host with the add-ons
  hosts: "{{ query('calico_dsl', 'hosts', 'find') }}"
  <<: &stage
    become: true
    gather_facts: false
    ignore_errors: true
    ignore_unreachable: true
  tasks: [{name: Look, calico_dsl: {}}]

- name: Check that the host has left Kubernetes
  hosts: "{{ query('calico_dsl', 'hosts', 'may-retire') }}"
  <<: *stage
  tasks: [{name: Check, calico_dsl: {}}]

- name: Clear the host
  hosts: "{{ query('calico_dsl', 'hosts', 'clear') }}"
  <<: *stage
  tasks: [{name: Clear, calico_dsl: {}}]

- name: Release its Calico node, addresses and blocks
  hosts: "{{ query('calico_dsl', 'hosts', 'retire') }}"
  <<: *stage
  tasks: [{name: Release, calico_dsl: {}}]

- name: Report
  hosts: "{{ query('calico_dsl', 'hosts', 'report') }}"
  gather_facts: false
  tasks: [{name: Say what is in force, calico_dsl: {verb: report}}]
