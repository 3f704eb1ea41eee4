#!jinja|yaml
# Rolls the plan out to this minion alone. `salt-run state.orchestrate calico_dsl.rollout` takes all minions together.
{% set line = 'exec "$python" "$program" "$host" "$plan" "$fleet" "$minion"' %}
{% set variables = {} %}
{% for name in pillar if (name | string).startswith('calico_') %}
{%   do variables.update({name: pillar[name]}) %}
{% endfor %}
{% macro cached(path) %}{{ (salt['cp.cache_file']('salt://calico_dsl/' ~ path, saltenv) or '-') | tojson }}{% endmacro %}

calico-dsl:
  cmd.run:
    - name: {{ line | tojson }}
    - shell: /bin/sh
    - stateful:
        - test_name: {{ ('export CALICO_DSL_CHECK=True; ' ~ line) | tojson }}
    - env:
        python: {{ grains['pythonexecutable'] | tojson }}
        program: {{ cached('scripts/rollout.py') }}
        host: {{ cached('hosts/' ~ grains['id'] ~ '/host.json') }}
        plan: {{ cached('plan.json') }}
        fleet: {{ cached('fleet.json') }}
        minion: {{ grains['id'] | tojson }}
        variables: {{ variables | tojson | string | tojson }}
