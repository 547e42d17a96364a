-- What Hologres has and PostgreSQL lacks, and the state that must roll back with a transaction.

create schema hologres;
create schema hg_internal;

create function pg_catalog.hg_version() returns text language sql as $$ select 'Hologres 3.1.20 (stand-in)'::text $$;

-- A plain list of integers, which is enough to tell whether a column keeps its type and its members.
create type public.roaringbitmap as (members integer[]);
create function pg_catalog.rb_build(integer[]) returns public.roaringbitmap language sql immutable
  as $$ select row(array(select distinct unnest($1) order by 1))::public.roaringbitmap $$;
create function pg_catalog.rb_to_array(public.roaringbitmap) returns integer[] language sql immutable as $$ select ($1).members $$;
create function pg_catalog.rb_cardinality(public.roaringbitmap) returns bigint language sql immutable as $$ select cardinality(($1).members)::bigint $$;

create table hg_internal.properties (relation oid, key text, value text, primary key (relation, key));
-- name is what the source was called when the dynamic table was bound to it.
create table hg_internal.sources (dynamic_table oid, source oid, name text);

create view hg_internal.names as
  select c.oid, n.nspname::text as namespace, c.relname::text as name from pg_class c join pg_namespace n on n.oid = c.relnamespace;
create function hg_internal.is_option(key text) returns boolean language sql immutable
  as $$ select key ~ '^(task_definition|freshness|auto_refresh_.*|computing_resource|base_table_cdc_format|partition_key_time_format)$' $$;

create view hologres.hg_table_properties (table_namespace, table_name, property_key, property_value) as
  select namespace, name, key, value from hg_internal.properties join hg_internal.names on oid = relation where not hg_internal.is_option(key);
create view hologres.hg_dynamic_table_properties (dynamic_table_namespace, dynamic_table_name, property_key, property_value) as
  select namespace, name, key, value from hg_internal.properties join hg_internal.names on oid = relation where hg_internal.is_option(key);
create view hologres.hg_dynamic_table_dependencies (table_namespace, table_name, dynamic_table_namespace, dynamic_table_name, dependency) as
  select b.namespace, b.name, d.namespace, d.name, case when source = dynamic_table then 'internal_table' else 'base_table' end
  from hg_internal.sources join hg_internal.names b on b.oid = source join hg_internal.names d on d.oid = dynamic_table;

create function hg_internal.property(oid, text) returns text language sql stable
  as $$ select value from hg_internal.properties where relation = $1 and key = $2 $$;

create function hg_internal.describe(id oid) returns table (fact text, name text, value text) language plpgsql stable as $$
begin
  return query
    select case when attnotnull then 'not null' else 'column' end, attname::text, format_type(atttypid, atttypmod)
    from pg_attribute where attrelid = id and attnum > 0 and not attisdropped
    union all
    select 'key', attname::text, null from pg_index join pg_attribute on attrelid = indrelid and attnum = any (indkey) where indrelid = id and indisprimary
    union all
    select 'property', p.key, p.value from hg_internal.properties p where relation = id;
end $$;

create function pg_catalog.hg_dump_script(name text) returns text language sql stable as $$
  select format(e'CREATE TABLE %s (\n%s\n)%s;', name,
    (select string_agg(format('    %I %s', attname, format_type(atttypid, atttypmod)), e',\n' order by attnum)
     from pg_attribute where attrelid = name::regclass and attnum > 0 and not attisdropped),
    e'\nLOGICAL PARTITION BY LIST (' || hg_internal.property(name::regclass, 'logical_partition_columns') || ')')
$$;

create function hologres.hg_list_logical_partition(name text) returns table (partition text) language plpgsql as $$
begin
  return query execute format('select distinct concat_ws(''/'', %s) from %s', hg_internal.property(name::regclass, 'logical_partition_columns'), name::regclass);
end $$;

create function hg_internal.limit_load() returns trigger language plpgsql as $$
declare
  counted text := 'standin.loaded_' || tg_relid;
  partitions integer;
begin
  execute format('select count(*) from (select distinct %s from loaded) keys', tg_argv[0]) into partitions;
  if current_setting('standin.limit_per_transaction', true) = 'on' then
    partitions := partitions + coalesce(nullif(current_setting(counted, true), '')::integer, 0);
    perform set_config(counted, partitions::text, true);
  end if;
  if partitions > 50 then
    raise exception 'Bulkload partition count exceed limit, limit 50' using errcode = 'XX000';
  end if;
  return null;
end $$;

create function hg_internal.refuse_write() returns trigger language plpgsql as $$
begin
  if current_setting('standin.refreshing', true) is distinct from 'on' then
    raise exception '% on a dynamic table is not supported', tg_op using errcode = '0A000';
  end if;
  return null;
end $$;

-- Makes a query that of a dynamic table, whose columns it may add to but not change.
create function hg_internal.bind(id oid, query text) returns text language plpgsql as $$
declare
  probe oid;
  pair record;
  rewritten text;
begin
  execute e'create temporary view standin_probe as\n' || query;
  probe := to_regclass('pg_temp.standin_probe');
  for pair in
    select old.attname as old_name, old.type as old_type, new.attname as name, new.type
    from (select attnum, attname, format_type(atttypid, atttypmod) as type from pg_attribute where attrelid = id and attnum > 0) old
    full join (select attnum, attname, format_type(atttypid, atttypmod) as type from pg_attribute where attrelid = probe) new using (attnum)
    order by attnum
  loop
    if pair.old_name is null then
      execute format('alter table %s add column %I %s', id::regclass, pair.name, pair.type);
    elsif (pair.old_name, pair.old_type) is distinct from (pair.name, pair.type) then
      raise exception 'column "%" of a dynamic table cannot be dropped, renamed or given another type', pair.old_name using errcode = '0A000';
    end if;
  end loop;
  delete from hg_internal.sources where dynamic_table = id;
  insert into hg_internal.sources
    select id, names.oid, names.name from hg_internal.names
    where names.oid = id or names.oid <> probe and names.oid in (
      select refobjid from pg_depend join pg_rewrite on pg_rewrite.oid = objid
      where classid = 'pg_rewrite'::regclass and refclassid = 'pg_class'::regclass and ev_class = probe);
  rewritten := pg_get_viewdef(probe);
  drop view standin_probe;
  return rewritten;
end $$;

create function hg_internal.start_refresh(id oid) returns void language plpgsql as $$
begin
  if exists (select from hg_internal.sources s join hg_internal.names n on n.oid = source where dynamic_table = id and source <> id and n.name <> s.name) then
    raise exception 'a table that % reads has been renamed', id::regclass using errcode = '55000';
  end if;
  perform set_config('standin.refreshing', 'on', true);
end $$;

-- A dynamic table blocks the drop of what it reads, or goes with it under CASCADE.
create function hg_internal.after_drop() returns event_trigger language plpgsql as $$
declare
  gone oid[] := array(select objid from pg_event_trigger_dropped_objects() where classid = 'pg_class'::regclass and objsubid = 0);
  reader oid;
begin
  delete from hg_internal.properties where relation = any (gone);
  delete from hg_internal.sources where dynamic_table = any (gone);
  for reader in select distinct dynamic_table from hg_internal.sources where source = any (gone) loop
    if current_query() !~* '\mcascade$' then
      raise exception 'cannot drop the relation because the dynamic table % depends on it', reader::regclass using errcode = '2BP01';
    elsif exists (select from pg_class where oid = reader) then
      execute format('drop table %s cascade', reader::regclass);
    end if;
  end loop;
end $$;
create event trigger after_drop on sql_drop execute procedure hg_internal.after_drop();

grant usage on schema hologres, hg_internal to public;
grant all on all tables in schema hologres, hg_internal to public;
