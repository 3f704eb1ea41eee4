#!jinja|yaml
# Takes all minions through the stages of `rollout.json`, each batch after the one before it.
# Usage: salt-run state.orchestrate calico_dsl.rollout [pillar='{"calico_batch": "20%", "calico_patience": 300}']
{% import_json 'calico_dsl/rollout.json' as rollout %}
{% set batch = pillar.get('calico_batch', '20%') | string %}
{% set chain = [] %}

{% for stage in rollout.stages %}
{%   set count = stage.minions | length %}
{%   set share = count * (batch[:-1] | int) // 100 if batch.endswith('%') else batch | int %}
{%   for minions in stage.minions | batch({'together': count, 'singly': 1, 'batches': [share, 1] | max}[stage.pace]) %}
calico-dsl-{{ stage.name }}-{{ loop.index }}:
  salt.state:
    - tgt: {{ minions | tojson }}
    - tgt_type: list
    - sls: calico_dsl.stages.{{ stage.name }}
    - saltenv: {{ saltenv | tojson }}
    - pillar: {calico_patience: {{ pillar.get('calico_patience', 300) | int }}}
{%     if chain %}
    - require: [{{ chain[-1] }}]
{%     endif %}
{%     if stage.if_foreseen %}
    - onchanges: [calico-dsl-foresee-1]
{%     endif %}
{%     do chain.append('calico-dsl-' ~ stage.name ~ '-' ~ loop.index) %}
{%   endfor %}
{% endfor %}
