{{ config(materialized='ephemeral') }}

select product_code, cast(sum(quantity) as integer) as units, sum(amount) as revenue
from {{ ref('sales') }}
group by product_code
