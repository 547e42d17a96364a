select
    dock_id,
    rb_build(array_agg(rider_id)) as riders,
    array_agg(ride_id order by ride_id) as ride_ids,
    array_agg(distinct extras[1]) as first_extras,
    json_build_object('rides', count(*)) as counts,
    jsonb_build_object('longest', max(minutes)) as records
from {{ ref('rides') }}
group by dock_id
