select book_id, title, shelf from {{ ref('books') }}
