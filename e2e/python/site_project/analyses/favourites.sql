select title, count(*) from {{ ref('loans') }} join {{ ref('books') }} using (title) group by 1
