{# The relations of the named models, seeds and snapshots, or of all that exist. #}
{% macro polars_upkeep_relations(models) %}
  {% set wanted = [models] if models is string else models %}
  {% set nodes = graph.nodes.values() | selectattr("resource_type", "in", ["model", "seed", "snapshot"]) | list %}
  {% for name in wanted or [] if name not in nodes | map(attribute="name") %}
    {{ exceptions.raise_compiler_error("there is no model, seed or snapshot named '%s'" % name) }}
  {% endfor %}
  {% set relations = [] %}
  {% for node in nodes if not wanted or node.name in wanted %}
    {% set relation = adapter.get_relation(node.database, node.schema, node.alias) %}
    {% if relation is not none and relation.is_table %}{% do relations.append(relation) %}{% endif %}
  {% endfor %}
  {{ return(relations) }}
{% endmacro %}

{% macro vacuum_tables(models=none, retain_hours=none, force=false, dry_run=false) %}
  {% set options = [
    "" if retain_hours is none else "retain %s hours" % (retain_hours | float(-1)), "force" if force else "", "dry run" if dry_run else "",
  ] %}
  {% for relation in polars_upkeep_relations(models) %}
    {% for row in run_query("vacuum %s %s" % (relation, options | join(" "))) %}
      {{ log("%s: %s %d files, %d bytes" % (relation, "would delete" if dry_run else "deleted", row[0], row[1]), info=true) }}
    {% endfor %}
  {% endfor %}
{% endmacro %}

{% macro compact_tables(models=none, file_size=none) %}
  {% set size = "" if file_size is none else "to '%s'" % (file_size | string | replace("'", "''")) %}
  {% for relation in polars_upkeep_relations(models) %}
    {% for row in run_query("optimize %s %s" % (relation, size)) %}
      {{ log("%s: joined %d files into %d" % (relation, row[0], row[1]), info=true) }}
    {% endfor %}
  {% endfor %}
{% endmacro %}
