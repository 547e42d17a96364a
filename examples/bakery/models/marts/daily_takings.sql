{{ config(materialized='incremental', unique_key='sold_on') }}

select
    sold_on,
    {%- for method in var('payment_methods') %}
    sum(case when payment_method = '{{ method }}' then amount else 0 end) as {{ method }},
    {%- endfor %}
    sum(amount) as total
from {{ ref('sales') }}
{% if is_incremental() -%}
-- The last day may have had more sales since it was counted.
where sold_on >= (select max(sold_on) from {{ this }})
{%- endif %}
group by sold_on
