# Stops and removes what an earlier roll-out recorded on this host, and this one does not plan.
- name: Look for the records of earlier roll-outs
  ansible.builtin.find:
    paths: /var/lib/calico-dsl
    patterns: record-*.json
    excludes: "{{ calico_planned.path | basename }}"
  register: calico_found

- name: Retire what they list
  when: calico_found.files | length > 0
  block:
    - name: Read the records
      ansible.builtin.slurp:
        src: "{{ item }}"
      loop: "{{ calico_found.files | map(attribute='path') | list }}"
      register: calico_read

    - name: Decode the records
      ansible.builtin.set_fact:
        calico_earlier: "{{ calico_read.results | map(attribute='content') | map('b64decode') | map('from_json') | list }}"

    - name: Stop the services that are no longer planned
      ansible.builtin.command:
        argv: [systemctl, disable, --now, --no-reload, --, "{{ item }}"]
        removes: "/etc/systemd/system/{{ item }}"
      loop: "{{ calico_earlier | map(attribute='services') | flatten | difference(calico_planned.kept) }}"

    - name: Look for the files that are no longer planned
      ansible.builtin.stat:
        path: "{{ item }}"
        get_checksum: false
      loop: "{{ calico_earlier | map(attribute='files') | flatten | difference(calico_planned.files + calico_planned.present) }}"
      register: calico_leftovers

    - name: Remove them
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: "{{ calico_leftovers.results | selectattr('stat.exists') | rejectattr('stat.isdir') | map(attribute='item') | list }}"

    - name: Reload systemd without them
      ansible.builtin.systemd_service:
        daemon_reload: true

    - name: Restart the other services that read them
      ansible.builtin.command:
        argv: [systemctl, try-restart, --, "{{ item }}"]
      loop: "{{ calico_earlier | map(attribute='amended') | flatten | difference(calico_planned.amended + calico_planned.services) }}"
      register: calico_restarted
      # Status 5 says that the unit is not installed.
      failed_when: calico_restarted.rc not in [0, 5]

    - name: Remove the records
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: "{{ calico_found.files | map(attribute='path') | list }}"
