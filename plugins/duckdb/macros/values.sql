{% macro duckdb__split_part(string_text, delimiter_text, part_number) -%}
  {{ return(" string_split(%s, %s)[ %s ] " % (string_text, delimiter_text, part_number)) }}
{%- endmacro %}

{# DuckDB's FLOAT has four bytes, where most warehouses' has eight. #}
{% macro duckdb__type_float() -%}
  {{ return("DOUBLE" if adapter.behavior.duckdb_float_as_double else api.Column.translate_type("float")) }}
{%- endmacro %}

{% macro duckdb__seed_column_type(column_type) -%}
  {%- set is_bare_float = column_type | string | trim | lower == "float" -%}
  {{ return("DOUBLE" if is_bare_float and adapter.behavior.duckdb_float_as_double else column_type) }}
{%- endmacro %}
