{{ config(incremental_strategy='delete+insert', unique_key=['delivered_on', 'vehicle'], nse_page_loadable={'type': 'column', 'names': 'WEIGHT_KG'}) }}

select cast({{ dbt.date_trunc('day', 'delivered_at') }} as date) as delivered_on, vehicle, weight_kg
from {{ ref('known_deliveries') }}
