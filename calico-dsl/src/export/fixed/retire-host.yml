# Retires a host that has left the plan: removes what roll-outs installed on it, and releases its addresses.
# Usage: ansible-playbook -i INVENTORY retire-host.yml -e calico_host=INVENTORY_NAME [-e calico_node=NODE_NAME]
# For a machine that is gone for good, add `--skip-tags hosts`.
- name: Retire a host
  hosts: "{{ calico_applier | default('localhost') }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars.yml]
  vars:
    calico_python: "{{ ansible_facts.discovered_interpreter_python | default(ansible_python_interpreter) }}"
    calico_program: |-
      {{ lookup('ansible.builtin.file', playbook_dir ~ '/scripts/cluster.py') }}
      # input
      {{ lookup('ansible.builtin.file', playbook_dir ~ '/files/' ~ inventory_hostname ~ '/root/var/lib/calico-dsl/plan.json') }}
    ansible_no_target_syslog: true
  tasks:
    - name: Check that the host has left the plan
      ansible.builtin.assert:
        that: calico_host is defined and calico_host not in calico_hosts
        fail_msg: Name a host that the plan no longer has, with `-e calico_host=NAME`.
        quiet: true

    - name: Find Python
      ansible.builtin.ping:

    - name: Check that it has left Kubernetes
      ansible.builtin.command:
        argv: ["{{ calico_python }}", -c, "{{ calico_bootstrap }}", may-retire, "{{ calico_node | default(calico_host) }}"]
        stdin: "{{ calico_program }}"
      become: true
      check_mode: false
      changed_when: false
      when: calico_applier is defined

    - name: Clear the host
      delegate_to: "{{ calico_host }}"
      become: true
      tags: [hosts]
      vars:
        calico_planned: {path: none, files: [], present: [], kept: [], services: [], amended: []}
      block:
        - name: Check that the inventory still has it
          ansible.builtin.assert:
            that: calico_host in groups.all
            fail_msg: Keep the host in the inventory until it is retired, or pass `--skip-tags hosts` if it is gone.
            quiet: true

        - ansible.builtin.import_tasks: tasks/retire.yml

        - name: Remove its tokens
          ansible.builtin.file:
            path: "{{ item }}"
            state: absent
          loop: [/var/lib/calico-dsl/identity.kubeconfig, /var/lib/calico/credentials]

    - name: Release its Calico node, addresses and blocks
      ansible.builtin.command:
        argv: ["{{ calico_python }}", -c, "{{ calico_bootstrap }}", retire, "{{ calico_node | default(calico_host) }}"]
        stdin: "{{ calico_program }}"
      become: true
      when: calico_applier is defined
