#!jinja|yaml
# Stops and removes what an earlier roll-out recorded on this minion, and this one does not plan.
{% if pillar.get('calico_retiring') == grains['id'] %}
{%   set planned = {'path': '', 'files': [], 'present': [], 'kept': [], 'services': [], 'amended': []} %}
{% else %}
{%   set planned = salt['cp.get_file_str']('salt://calico_dsl/hosts/' ~ grains['id'] ~ '/record.json', saltenv) | load_json %}
{% endif %}
{% set earlier = {'records': [], 'files': [], 'services': [], 'amended': []} %}
{% for path in salt['file.find']('/var/lib/calico-dsl', name='record-*.json', maxdepth=1) if path != planned.path %}
{%   set record = salt['file.read'](path) | load_json %}
{%   do earlier.records.append(path) %}
{%   for key in ['files', 'services', 'amended'] %}
{%     do earlier[key].extend(record[key]) %}
{%   endfor %}
{% endfor %}

{% set chain = ['calico-dsl-retiring'] %}
{% macro state(function, name) %}
{%   do chain.append('calico-dsl-retire-' ~ chain | length) %}
{{ chain[-1] }}:
  {{ function }}:
    - name: {{ name | yaml_encode }}
    - require: [{{ chain[-2] }}]
{% endmacro %}

{% for unit in earlier.services | unique if unit not in planned.kept %}
{{ state('cmd.run', 'systemctl disable --now --no-reload -- "$unit"') }}
    - env: {unit: {{ unit | yaml_encode }}}
    - onlyif: [{fun: file.file_exists, path: {{ ('/etc/systemd/system/' ~ unit) | yaml_encode }}}]
{% endfor %}

{% for path in earlier.files | unique if path not in planned.files + planned.present %}
{{ state('file.absent', path) }}
    - unless: [{fun: file.directory_exists, path: {{ path | yaml_encode }}}]
{% endfor %}

{% if earlier.records %}
{{ state('cmd.run', 'systemctl daemon-reload') }}
{% endif %}

# Status 5 says that the unit is not installed.
{% for unit in earlier.amended | unique if unit not in planned.amended + planned.services %}
{{ state('cmd.run', 'systemctl try-restart -- "$unit"') }}
    - env: {unit: {{ unit | yaml_encode }}}
    - success_retcodes: [5]
{% endfor %}

{% for path in earlier.records %}
{{ state('file.absent', path) }}
{% endfor %}

calico-dsl-retired:
  test.nop:
    - require: [{{ chain[-1] }}]
