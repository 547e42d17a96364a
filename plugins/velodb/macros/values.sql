{#- In Doris, || means OR. -#}
{% macro doris__concat(fields) %}concat({{ fields | join(', ') }}){% endmacro %}

{#- length() counts bytes. -#}
{% macro doris__length(expression) %}char_length({{ expression }}){% endmacro %}

{% macro doris__position(substring_text, string_text) %}instr({{ string_text }}, {{ substring_text }}){% endmacro %}

{#- Past the last part, Doris gives null and dbt empty text. -#}
{% macro doris__split_part(string_text, delimiter_text, part_number) -%}
  coalesce(split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }}), left({{ string_text }}, 0))
{%- endmacro %}

{% macro doris__escape_single_quotes(expression) %}{{ expression | replace('\\', '\\\\') | replace("'", "''") }}{% endmacro %}

{% macro doris__equals(expr1, expr2) -%}
  ({{ expr1 }} {{ '<=>' if adapter.behavior.enable_truthy_nulls_equals_macro.no_warn else '=' }} {{ expr2 }})
{%- endmacro %}

{% macro doris__bool_or(expression) %}max({{ expression }}){% endmacro %}

{#- A boolean cast to text is 1 or 0. -#}
{% macro doris__cast_bool_to_text(field) -%}
  case when {{ field }} then 'true' when not ({{ field }}) then 'false' end
{%- endmacro %}

{% macro doris__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set joined = 'group_concat(cast(%s as string), %s %s)' % (measure, delimiter_text, order_by_clause or '') -%}
  {%- if not limit_num -%}
    {{ joined }}
  {%- else -%}
    {#- Values may hold the delimiter, so they are counted by a control character that stands in for it. -#}
    {%- set mark = "unhex('1F')" -%}
    replace(substring_index({{ doris__listagg(measure, mark, order_by_clause, none) }}, {{ mark }}, {{ limit_num }}), {{ mark }}, {{ delimiter_text }})
  {%- endif -%}
{%- endmacro %}

{% macro doris__array_construct(inputs, data_type) -%}
  {{ 'array(%s)' % (inputs | join(', ')) if inputs else 'cast(array() as array<%s>)' % data_type }}
{%- endmacro %}

{% macro doris__array_append(array, new_element) %}array_pushback({{ array }}, {{ new_element }}){% endmacro %}

{% macro doris__array_concat(array_1, array_2) %}array_concat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{#- The ids in the vendors' snapshots follow this formula. -#}
{% macro doris__snapshot_hash_arguments(args) -%}
  md5(concat_ws('|'{% for part in args %}, coalesce(cast({{ part }} as char), ''){% endfor %}))
{%- endmacro %}
