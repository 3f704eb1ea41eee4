# Ends the playbook before any change, with all that the first look has found on every host.
- name: Report what is missing
  vars:
    calico_absent: "{{ calico_hosts | difference(groups.all) if inventory_hostname == ansible_play_hosts[0] else [] }}"
    calico_problems: >-
      {{ (calico_absent | map('regex_replace', '$', ': the inventory has no such host; add it, or correct `Host::with_inventory_name`') | list)
         + calico_step_0.stderr_lines | default([]) }}
  ansible.builtin.assert:
    that: calico_step_0.rc == 0 and calico_absent | length == 0
    fail_msg: "{{ calico_problems }}"
    quiet: true
