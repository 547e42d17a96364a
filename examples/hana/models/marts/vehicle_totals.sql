{{ config(materialized='table', nse_page_loadable={'type': 'table'}) }}

select vehicle, cast(count(*) as integer) as deliveries, cast(sum(weight_kg) as decimal(12,2)) as weight_kg
from {{ ref('known_deliveries') }}
where vehicle is not null
group by vehicle
