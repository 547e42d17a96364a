{{ config(
    incremental_strategy='append', table_type='row',
    query_partitions=[{'column': 'vehicle', 'type': 'list', 'partitions': ['van', 'lorry'], 'default_partition_required': false}]
) }}

select delivery_id, vehicle, reported_on
from {{ ref('known_deliveries') }}
{% if is_incremental() %}
where reported_on > (select max(reported_on) from {{ this }})
{% endif %}
