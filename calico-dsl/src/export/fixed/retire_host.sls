#!jinja|yaml
# Retires a host that has left the plan: removes what roll-outs installed on it, and releases its addresses.
# Usage: salt-run state.orchestrate calico_dsl.retire_host pillar='{"calico_host": "MINION"}'
# `calico_node` is its node name, where that differs. `"calico_gone": true` is for a machine that is gone for good.
{% import_json 'calico_dsl/rollout.json' as rollout %}
{% set host = pillar.get('calico_host', '') | string %}
{% set is_planned = rollout.stages and host in rollout.stages[0].minions %}

calico-dsl-left:
  test.configurable_test_state:
    - changes: false
    - result: {{ host != '' and not is_planned }}
    - comment: The pillar `calico_host` must name a minion that the plan no longer has.

{% set chain = ['calico-dsl-left'] %}
{% for verb, minion in [('may-retire', rollout.applier), ('clear', not pillar.get('calico_gone') and host), ('retire', rollout.applier)] if minion %}
calico-dsl-{{ verb }}:
  salt.state:
    - tgt: {{ [minion] | tojson }}
    - tgt_type: list
    - sls: calico_dsl.retire_steps
    - saltenv: {{ saltenv | tojson }}
    - pillar: {{ {'calico_verb': verb, 'calico_retiring': host, 'calico_node': pillar.get('calico_node', host) | string} | tojson }}
    - require: [{{ chain[-1] }}]
{%   do chain.append('calico-dsl-' ~ verb) %}
{% endfor %}
