{#- HANA keeps predicates and values apart: neither may stand for the other. -#}
{% macro saphanacloud__get_true_sql() %}1 = 1{% endmacro %}

{% macro saphanacloud__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
select
  {{ fail_calc }} as failures,
  case when {{ fail_calc }} {{ warn_if }} then true else false end as should_warn,
  case when {{ fail_calc }} {{ error_if }} then true else false end as should_error
from (
{{ main_sql }}
{{ 'limit ' ~ limit if limit is defined and limit is not none }}
) dbt_internal_test
{%- endmacro %}

{#- EXPLAIN PLAN writes to a table, so the query is run for no rows instead. -#}
{% macro saphanacloud__validate_sql(sql) -%}
  {%- call statement('validate_sql', true, false) %}{{ get_empty_subquery_sql(sql) }}{% endcall -%}
  {%- do return(load_result('validate_sql')) -%}
{%- endmacro %}

{#- A rebuilt table starts with no grants. -#}
{% macro saphanacloud__copy_grants() %}{% do return(false) %}{% endmacro %}

{% macro saphanacloud__support_multiple_grantees_per_dcl_statement() %}{% do return(false) %}{% endmacro %}

{#- As in SAP's adapter, a contract's names match the query's in any letter case. -#}
{% macro saphanacloud__format_column(column) -%}
  {%- do return({'name': column.name | upper, 'data_type': column.dtype, 'formatted': column.name | lower ~ ' ' ~ column.dtype}) -%}
{%- endmacro %}
