#!jinja|yaml
# One step of the orchestration `retire_host`, on the applying minion or on the one that leaves.
{% if pillar['calico_verb'] == 'clear' %}
include: [calico_dsl.retire]

calico-dsl-retiring:
  test.nop: []

calico-dsl-tokens:
  file.absent:
    - names: [/var/lib/calico-dsl/identity.kubeconfig, /var/lib/calico/credentials]
    - require: [calico-dsl-retired]
{% else %}
calico-dsl-{{ pillar['calico_verb'] }}:
  cmd.run:
    - name: exec "$python" "$program" "$verb" "$node" <"$plan"
    - shell: /bin/sh
    - stateful:
        - test_name: export CALICO_DSL_CHECK=True; exec "$python" "$program" "$verb" "$node" <"$plan"
    - env:
        HOME: /root
        python: {{ grains['pythonexecutable'] | tojson }}
        program: {{ salt['cp.cache_file']('salt://calico_dsl/scripts/cluster.py', saltenv) | tojson }}
        plan: {{ salt['cp.cache_file']('salt://calico_dsl/hosts/' ~ grains['id'] ~ '/root/var/lib/calico-dsl/plan.json', saltenv) | tojson }}
        verb: {{ pillar['calico_verb'] | tojson }}
        node: {{ pillar['calico_node'] | tojson }}
{% endif %}
