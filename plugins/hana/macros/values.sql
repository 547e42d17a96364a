{#- Upper-case digits, as SAP's adapter gives: stored keys depend on it. -#}
{% macro saphanacloud__hash(field) -%}
  to_nvarchar(hash_md5(to_binary(cast({{ field }} as nvarchar))))
{%- endmacro %}

{% macro saphanacloud__snapshot_hash_arguments(args) -%}
  {%- set parts = [] -%}
  {%- for arg in args %}{% do parts.append("coalesce(cast(%s as nvarchar), '')" % (arg,)) %}{% endfor -%}
  to_nvarchar(hash_md5(to_binary({{ parts | join(" || '|' || ") }})))
{%- endmacro %}

{#- A boolean column is no predicate until it is compared. -#}
{% macro saphanacloud_predicate(expression) -%}
  {%- set is_value = modules.re.fullmatch('\\s*("[^"]*"|[\\w.$#])+\\s*', expression | string) -%}
  {{ '(%s = true)' % (expression,) if is_value else '(%s)' % (expression,) }}
{%- endmacro %}

{% macro saphanacloud__bool_or(expression) -%}
  {%- set holds = saphanacloud_predicate(expression) -%}
  case max(case when {{ holds }} then 1 when not {{ holds }} then 0 end) when 1 then true when 0 then false end
{%- endmacro %}

{% macro saphanacloud__cast_bool_to_text(field) -%}
  {%- set holds = saphanacloud_predicate(field) -%}
  case when {{ holds }} then 'true' when not {{ holds }} then 'false' end
{%- endmacro %}

{% macro saphanacloud__any_value(expression) %}min({{ expression }}){% endmacro %}

{% macro saphanacloud__position(substring_text, string_text) %}locate({{ string_text }}, {{ substring_text }}){% endmacro %}

{% macro saphanacloud__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- if limit_num -%}
    {%- do exceptions.raise_compiler_error('listagg takes no limit_num on SAP HANA; filter on row_number() before it') -%}
  {%- endif -%}
  string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
{%- endmacro %}

{#- With a delimiter put at both ends, the nth part follows the nth delimiter. -#}
{% macro saphanacloud__split_part(string_text, delimiter_text, part_number) -%}
  {%- set text, mark = '(%s)' % (string_text,), '(%s)' % (delimiter_text,) -%}
  {%- set framed = '(%s || %s || %s)' % (mark, text, mark) -%}
  {%- set nth = part_number -%}
  {%- if part_number is number and part_number < 0 -%}
    {%- set nth = "cast((length({0}) - length(replace({0}, {1}, ''))) / length({1}) + 2 - {2} as integer)".format(text, mark, -part_number) -%}
  {%- endif -%}
  {%- set start = 'locate(%s, %s, 1, greatest(%s, 1))' % (framed, mark, nth) -%}
  case when {{ nth }} < 1 or {{ start }} = 0 then '' else substr_before(substring({{ framed }}, {{ start }} + length({{ mark }})), {{ mark }}) end
{%- endmacro %}

{% macro saphanacloud__array_construct(inputs, data_type) %}array({{ inputs | join(', ') }}){% endmacro %}

{% macro saphanacloud__array_append(array, new_element) %}({{ array }} || array({{ new_element }})){% endmacro %}

{% macro saphanacloud__array_concat(array_1, array_2) %}({{ array_1 }} || {{ array_2 }}){% endmacro %}
