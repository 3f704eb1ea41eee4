# Ansible skips a play whose hosts are all unknown, and still succeeds. `report.yml` finds single ones.
- name: Look at the inventory
  hosts: localhost
  gather_facts: false
  vars_files: [../vars.yml]
  tags: [always, look]
  any_errors_fatal: true
  tasks:
    - name: Check that it has hosts of the plan
      ansible.builtin.assert:
        that: calico_hosts | length == 0 or calico_hosts | intersect(groups.all) | length > 0
        fail_msg: >-
          The inventory has none of the planned hosts ({{ calico_hosts[:10] | join(', ') }}).
          Name it with `-i`, or correct `Host::with_inventory_name`.
        quiet: true
