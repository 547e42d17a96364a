{{ config(
    incremental_strategy='merge', unique_key='delivery_id', unique_as_primary=true,
    nse_page_loadable={'type': 'column', 'names': ['VEHICLE', 'WEIGHT_KG']},
    query_partitions=[
        {'column': 'vehicle', 'type': 'list', 'partitions': ['train', 'van'], 'default_partition_required': true},
        {'column': 'weight_kg', 'type': 'range', 'partitions': [100, 10], 'default_partition_required': true},
    ],
    indexes=[
        {'columns': ['vehicle'], 'type': 'INVERTED VALUE'},
        {'columns': ['delivery_id', 'reported_on'], 'type': 'INVERTED HASH', 'unique': true},
        {'columns': ['delivery_id', 'delivered_at'], 'type': 'INVERTED INDIVIDUAL', 'unique': true},
    ]
) }}

select * from {{ ref('latest_reports') }}
{% if is_incremental() %}
where reported_on > (select max(reported_on) from {{ this }})
{% endif %}
