# Rolls the plan out. The lookup `calico_dsl` gives each play the hosts that have work in it, which may be none.
# A task that fails does not end the playbook, since later plays put its change back. The last play has the result.

- name: Look at the hosts
  hosts: "{{ query('calico_dsl', 'hosts', 'look') }}"
  <<: &stage
    become: true
    gather_facts: false
    ignore_errors: true
    ignore_unreachable: true
  tags: [hosts, addons, look]
  tasks: [{name: Look, calico_dsl: {}}]

- name: Look at the cluster
  hosts: "{{ query('calico_dsl', 'hosts', 'begin') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: "Compare, and take the lease", calico_dsl: {}}]

- name: Hold the routes to pods
  hosts: "{{ query('calico_dsl', 'hosts', 'hold') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Hold, calico_dsl: {}}]

- name: Apply the add-ons
  hosts: "{{ query('calico_dsl', 'hosts', 'make') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Make, calico_dsl: {}}]

- name: Give hosts without a kubelet an identity
  hosts: "{{ query('calico_dsl', 'hosts', 'identify') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks:
    - name: Ask for it on the applying host
      calico_dsl: {verb: issue}
      delegate_to: "{{ lookup('calico_dsl', 'applier', 'identify') }}"
      register: calico_issued
      no_log: true
    - name: Store it
      calico_dsl: {identity: "{{ calico_issued.identity }}"}
      when: calico_issued is succeeded
      no_log: true

- name: Roll out to the hosts
  hosts: "{{ query('calico_dsl', 'hosts', 'converge') }}"
  serial: "{{ query('calico_dsl', 'sizes', 'converge') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks:
    - name: Renew the lease
      calico_dsl: {verb: renew}
      delegate_to: "{{ lookup('calico_dsl', 'applier', 'converge') or inventory_hostname }}"
      run_once: true
    - name: Take the host's steps
      calico_dsl: {}

- name: Amend the Nodes, and wait for Calico's pods
  hosts: "{{ query('calico_dsl', 'hosts', 'nodes') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Nodes, calico_dsl: {}}]

- name: Wait for the new BGP sessions
  hosts: "{{ query('calico_dsl', 'hosts', 'sessions') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Sessions, calico_dsl: {}}]

- name: Take away what is no longer planned
  hosts: "{{ query('calico_dsl', 'hosts', 'finish') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Finish, calico_dsl: {}}]

- name: Wait until Calico is ready
  hosts: "{{ query('calico_dsl', 'hosts', 'settle') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Settle, calico_dsl: {}}]

- name: Find the tunnels' addresses
  hosts: "{{ query('calico_dsl', 'hosts', 'survey') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Survey, calico_dsl: {}}]

- name: Pass a packet of full size
  hosts: "{{ query('calico_dsl', 'hosts', 'probe') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Probe, calico_dsl: {}}]

- name: Put the last objects back
  hosts: "{{ query('calico_dsl', 'hosts', 'undo-late') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Undo, calico_dsl: {}}]

- name: Put the hosts back
  hosts: "{{ query('calico_dsl', 'hosts', 'put-back') }}"
  serial: "{{ query('calico_dsl', 'sizes', 'put-back') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Put back, calico_dsl: {}}]

- name: Put the first objects back
  hosts: "{{ query('calico_dsl', 'hosts', 'undo') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Undo, calico_dsl: {}}]

- name: Wait until Calico is ready again
  hosts: "{{ query('calico_dsl', 'hosts', 'recover') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Settle, calico_dsl: {}}]

- name: Remove the copies of the earlier files
  hosts: "{{ query('calico_dsl', 'hosts', 'tidy') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Tidy, calico_dsl: {}}]

- name: Record the roll-out
  hosts: "{{ query('calico_dsl', 'hosts', 'end') }}"
  <<: *stage
  tags: [hosts, addons]
  tasks: [{name: Release the lease, calico_dsl: {}}]

- name: Report
  hosts: "{{ query('calico_dsl', 'hosts', 'report') }}"
  gather_facts: false
  tags: [hosts, addons, look]
  tasks: [{name: Say what is in force, calico_dsl: {verb: report}}]
