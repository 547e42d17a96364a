-- Replaces or alters a relation and keeps the views that read it. A view is bound
-- to the relation itself, not to its name, so each must be defined anew. This runs
-- on the server so that it costs no round trip.
--
-- publish.go declares the arguments, then sends the rest on one line, so every
-- comment must have a line to itself.
--   target           the relation's name
--   scratch          the name of its replacement, or null to run `changes` instead
--   changes          ALTER statements, which drop or retype `changed_columns`
--   expendable       the names of the views that may be dropped if they cannot fit
--   keep_access      whether the views' owners keep their right to read the target
-- It lists the dropped views in the setting tenon.dropped.

  keywords constant jsonb := '{"r": "table", "p": "table", "f": "foreign table", "v": "view", "m": "materialized view"}';

  -- The statements that give the relation named $2 all that is attached to relation $1.
  attachments constant text := $attachments$
    select array_agg(statement order by place) from pg_class c, lateral (
      select 1, format('grant %s %s on %s to %s %s', g.privilege_type, acls.of, $2,
          case g.grantee when 0 then 'public' else g.grantee::regrole::text end, case when g.is_grantable then 'with grant option' end)
        from (select c.relacl, null union all select attacl, format('(%I)', attname) from pg_attribute where attrelid = c.oid and not attisdropped) acls (acl, of),
          aclexplode(acls.acl) g
        where g.grantee <> c.relowner
      union all select 2, case objsubid when 0 then format('comment on %s %s is %L', $3, $2, description)
          else format('comment on column %s.%I is %L', $2, (select attname from pg_attribute where attrelid = c.oid and attnum = objsubid), description) end
        from pg_description where objoid = c.oid and classoid = c.tableoid
      union all select 3, format('alter table %s alter %I set not null', $2, attname) from pg_attribute where attrelid = c.oid and attnum > 0 and attnotnull
      union all select 3, format('alter table %s alter %I set default %s', $2, attname, pg_get_expr(adbin, adrelid))
        from pg_attrdef join pg_attribute on attrelid = adrelid and attnum = adnum where adrelid = c.oid
      union all select 4, format('alter table %s add constraint %I %s', $2, conname, pg_get_constraintdef(oid))
        from pg_constraint where conrelid = c.oid and contype <> 'n'
      union all select 5, replace(pg_get_indexdef(indexrelid), format(' ON %s.%I USING ', c.relnamespace::regnamespace, c.relname), format(' ON %s USING ', $2))
        from pg_index where indrelid = c.oid and not exists (select from pg_constraint where conrelid = c.oid and conindid = indexrelid)
      union all select 6, pg_get_triggerdef(oid) from pg_trigger where tgrelid = c.oid and not tgisinternal
      union all select 6, pg_get_ruledef(oid) from pg_rewrite where ev_class = c.oid and rulename <> '_RETURN'
    ) found (place, statement) where c.oid = $1
  $attachments$;

  -- The statements that take those things from relation $1, named $2.
  detachments constant text := $detachments$
    select array_agg(statement order by place) from pg_class c, lateral (
      select distinct 1, format('revoke all on %s from %s cascade', $2, case grantee when 0 then 'public' else grantee::regrole::text end)
        from aclexplode(c.relacl) where grantee <> c.relowner
      union all select 2, case objsubid when 0 then format('comment on %s %s is null', $3, $2)
          else format('comment on column %s.%I is null', $2, (select attname from pg_attribute where attrelid = c.oid and attnum = objsubid)) end
        from pg_description where objoid = c.oid and classoid = c.tableoid
      union all select 3, format('alter table %s drop constraint %I', $2, conname) from pg_constraint where conrelid = c.oid and contype <> 'n'
      union all select 4, format('drop index if exists %s', indexrelid::regclass) from pg_index where indrelid = c.oid
      union all select 5, format('alter table %s alter %I drop not null', $2, attname) from pg_attribute where attrelid = c.oid and attnum > 0 and attnotnull
    ) found (place, statement) where c.oid = $1
  $detachments$;

  -- Other roles that own a view over relation $1, and were granted the right to read it.
  guests_query constant text := $guests$
    select array_agg(distinct v.relowner::regrole::text)
    from pg_depend d join pg_rewrite r on r.oid = d.objid join pg_class v on v.oid = r.ev_class join pg_class c on c.oid = d.refobjid
    where d.refclassid = c.tableoid and d.refobjid = $1 and d.classid = r.tableoid
      and not pg_has_role(v.relowner, c.relowner, 'usage') and has_table_privilege(v.relowner, c.oid, 'select')
  $guests$;

  users_timeout constant text := current_setting('lock_timeout');
  old pg_class;
  new pg_class;
  -- Whether the old relation stays and takes the new one's contents.
  in_place boolean := false;
  -- Whether some view must be dropped and made again, so that those over it are involved too.
  deep boolean := scratch is null;
  -- The views involved, each after all that it reads.
  views jsonb;
  v record;
  wanted text[];
  held text[];
  -- The lock being asked for, which the next attempt asks for first.
  contested text;
  -- Milliseconds to wait for the first lock, until it passes a second and there is no limit.
  patience integer := 50;
  attempts integer := 0;
  started timestamptz;
  lock_name text;
  statement text;
  statements text[];
  attached text[];
  guests text[];
  dropped jsonb;
  aside text;
begin
  select * into old from pg_class where oid = to_regclass(target);
  select * into new from pg_class where oid = to_regclass(scratch);
  if scratch is not null and new.oid is null then
    raise undefined_table using message = format('relation %s does not exist', scratch);
  end if;

  if new.relkind = 'v' then
    -- Only what the old view did not read can lead back to it, so the search is seldom needed.
    if exists (
      with recursive sources (id) as (
        (select refobjid from pg_depend where classid = 'pg_rewrite'::regclass and deptype = 'n' and refobjid <> new.oid
          and objid = (select oid from pg_rewrite where ev_class = new.oid and rulename = '_RETURN')
        except select refobjid from pg_depend where classid = 'pg_rewrite'::regclass and refobjid <> old.oid
          and objid = (select oid from pg_rewrite where ev_class = old.oid and rulename = '_RETURN'))
        union select unnest(array(select refobjid from pg_depend where classid = 'pg_rewrite'::regclass
          and objid = (select oid from pg_rewrite where ev_class = id and rulename = '_RETURN'))) from sources
      ) select from sources where id = old.oid
    ) then
      raise invalid_object_definition using message = format('the view %s would read itself', target),
        hint = 'Something that it selects from still reads the old one; rebuild that first.';
    end if;
    if old.relkind = 'v' then
      begin
        execute format('create or replace view %s as %s', target, pg_get_viewdef(new.oid));
        in_place := true;
      exception when invalid_table_definition then null;
      end;
    end if;
  end if;

  -- An attempt may wait long for its first lock, since it holds no other. It gives
  -- all up rather than wait long for a later one, so that neither it nor a reader
  -- that is waiting for it is ever found in a deadlock. Even the first wait starts
  -- short: sessions queued behind two rebuilds can block each other for a second.
  while not in_place loop
    begin
      held := '{}';
      started := clock_timestamp();
      perform set_config('lock_timeout', case when patience < 1000 then patience::text else users_timeout end, true);
      loop
        select * into old from pg_class where oid = to_regclass(target);
        with recursive readers (id, row_type, depth, affected) as (
          select old.oid, old.reltype, 0, false
          union select c.oid, c.reltype, depth + 1, depth = 0 and (scratch is not null
              or d.refobjsubid = 0 or (select attname::text from pg_attribute where attrelid = old.oid and attnum = d.refobjsubid) = any (changed_columns))
            from readers,
              lateral (select objid, refobjsubid from pg_depend where refclassid in ('pg_class'::regclass, 'pg_type'::regclass)
                and refobjid in (id, row_type) and classid = 'pg_rewrite'::regclass offset 0) d,
              lateral (select oid, reltype from pg_class
                where oid = (select ev_class from pg_rewrite where oid = d.objid and rulename = '_RETURN') offset 0) c
            where c.oid <> id and (deep or depth = 0) and depth < 1000
        )
        select jsonb_agg(jsonb_build_object('id', id, 'affected', affected) order by depth, id),
            array_agg((select format('%s.%I', relnamespace::regnamespace, relname) from pg_class where oid = id) order by depth desc, id desc)
          into views, wanted
          from (select id, max(depth) as depth, bool_or(affected) as affected from readers where id is not null group by id) found;
        exit when wanted is null or wanted <@ held;
        if contested = any (wanted) then
          wanted := contested || wanted;
        end if;
        foreach lock_name in array wanted loop
          continue when lock_name = any (held);
          contested := lock_name;
          -- This changes nothing. LOCK TABLE would also lock all that a view reads.
          execute format('alter table if exists %s set schema %I', lock_name, (parse_ident(lock_name))[1]);
          held := held || lock_name;
          perform set_config('lock_timeout',
            case when clock_timestamp() - started < current_setting('deadlock_timeout')::interval / 4 then '20ms' else '1ms' end, true);
        end loop;
      end loop;
      contested := null;

      -- Definitions are read while the target's name still means the old relation.
      select jsonb_agg(view || jsonb_build_object(
          'schema', n.nspname, 'identifier', c.relname, 'name', format('%I.%I', n.nspname, c.relname), 'kind', keywords ->> c.relkind::text,
          'owner', c.relowner::regrole::text, 'populated', c.relispopulated,
          'definition', concat('with (' || array_to_string(c.reloptions, ', ') || ')', ' as ', rtrim(pg_get_viewdef(c.oid), ';'))) order by place)
        into views
        from jsonb_array_elements(views - 0) with ordinality listed (view, place),
          lateral (select * from pg_class where oid = (view ->> 'id')::oid offset 0) c,
          lateral (select nspname from pg_namespace where oid = c.relnamespace offset 0) n;
      if deep then
        for i in 0 .. coalesce(jsonb_array_length(views), 0) - 1 loop
          execute attachments into attached using (views -> i ->> 'id')::oid, views -> i ->> 'name', views -> i ->> 'kind';
          views := jsonb_set(views, array[i::text, 'attached'], to_jsonb(coalesce(attached, '{}')));
        end loop;
      end if;

      if scratch is null then
        for v in select * from jsonb_to_recordset(views) as (name text, kind text, affected boolean) where affected loop
          execute format('drop %s if exists %s cascade', v.kind, v.name);
        end loop;
        foreach statement in array changes loop
          execute statement;
        end loop;
      else
        if old.oid is not null then
          if not keywords ? old.relkind::text then
            raise wrong_object_type using message = format('%s exists, and is neither a table nor a view', target);
          end if;
          if old.relacl is not null then
            execute guests_query into guests using old.oid;
          end if;
          execute format('alter table %s rename to %I', target, 'tenon_replaced_' || old.oid);
          aside := old.oid::regclass;
        end if;
        execute format('alter table %s rename to %I', scratch, (parse_ident(target))[cardinality(parse_ident(target))]);
        if guests is not null then
          execute format('grant select on %s to %s', target, array_to_string(guests, ', '));
        end if;
      end if;

      dropped := '[]';
      for v in select * from jsonb_to_recordset(views)
        as (id oid, schema text, identifier text, name text, kind text, owner text, populated boolean, definition text, affected boolean, attached text[])
      loop
        if to_regclass(v.name) is not null then
          continue when not v.affected;
          if v.kind = 'view' then
            begin
              execute format('create or replace view %s %s', v.name, v.definition);
              continue;
            exception when syntax_error_or_access_rule_violation or data_exception or feature_not_supported then null;
            end;
          end if;
          if not deep then
            raise sqlstate 'TN002';
          end if;
          execute format('drop %s %s cascade', v.kind, v.name);
        end if;
        begin
          -- REFRESH runs a materialized view's query with its owner's rights, and CREATE would with ours.
          execute format('create %s %s %s %s', v.kind, v.name, v.definition, case when v.kind <> 'view' then 'with no data' end);
          execute format('alter table %s owner to %s', v.name, v.owner);
          execute detachments into statements using v.name::regclass::oid, v.name, v.kind;
          foreach statement in array coalesce(statements, '{}') || v.attached loop
            execute statement;
          end loop;
          if v.kind <> 'view' and v.populated then
            execute format('refresh materialized view %s', v.name);
          end if;
        exception when syntax_error_or_access_rule_violation or data_exception or integrity_constraint_violation or feature_not_supported then
          if format('"%s"."%s"', replace(v.schema, '"', '""'), replace(v.identifier, '"', '""')) <> all (expendable) then
            raise sqlstate 'TN001' using message = format('the %s %s depends on %s and would no longer work: %s', v.kind, v.name, target, sqlerrm),
              hint = format('Nothing was changed. Change or drop that %s, or keep the columns that it needs.', v.kind);
          end if;
          dropped := dropped || jsonb_build_array(jsonb_build_array(v.schema, v.identifier, replace(v.kind, ' ', '_')));
        end;
      end loop;

      if aside is not null then
        -- No view is left on it. As in dbt, the rest goes: foreign keys that point to it, for one.
        execute format('drop %s %s cascade', keywords ->> old.relkind::text, aside);
      end if;
      perform set_config('lock_timeout', users_timeout, true), set_config('tenon.dropped', dropped::text, true);
      exit;
    exception
      when sqlstate 'TN002' then
        deep := true;
      when lock_not_available or deadlock_detected then
        if held = '{}' and patience >= 1000 then
          raise;
        end if;
        patience := case when held = '{}' then patience * 2 else 50 end;
        attempts := attempts + 1;
        perform pg_sleep(random() * least(attempts, 50) / 200);
      when insufficient_privilege then
        -- We may not touch someone else's view. The table under it can still stay and be
        -- refilled, if its columns are the first of the new ones.
        select old.relkind = 'r' and new.relkind = 'r' and count(*) = 0 into in_place from (
          select row_number() over (order by attnum), attname, atttypid, atttypmod from pg_attribute where attrelid = old.oid and attnum > 0 and not attisdropped
          except select row_number() over (order by attnum), attname, atttypid, atttypmod from pg_attribute where attrelid = new.oid and attnum > 0 and not attisdropped
        ) lost;
        if in_place is not true or not pg_has_role(old.relowner, 'usage') then
          raise insufficient_privilege using message = format('%s cannot be changed: %s', target, sqlerrm),
            hint = 'Nothing was changed. Under another role''s view, a relation can only gain columns at its end; otherwise that role must drop the view first.';
        end if;
    end;
  end loop;

  if in_place then
    statements := null;
    attached := null;
    guests := null;
    if old.relkind = 'r' or old.relacl is not null or new.relacl is not null
      or exists (select from pg_description where objoid in (old.oid, new.oid) and classoid = 'pg_class'::regclass)
    then
      execute guests_query into guests using old.oid;
      execute detachments into statements using old.oid, target, keywords ->> old.relkind::text;
      execute attachments into attached using new.oid, target, keywords ->> old.relkind::text;
    end if;
    if old.relkind = 'r' then
      statements := format('truncate %s', target) || statements || array(
        select format('alter table %s add %I %s', target, attname, format_type(atttypid, atttypmod)) from pg_attribute
        where attrelid = new.oid and attnum > 0 and not attisdropped
          and attname not in (select attname from pg_attribute where attrelid = old.oid)
        order by attnum
      ) || array[
        format('alter table %s set %s', target, case new.relpersistence when 'u' then 'unlogged' else 'logged' end),
        format('insert into %s select * from %s', target, scratch)];
    end if;
    foreach statement in array statements || format('drop %s %s', keywords ->> new.relkind::text, scratch) || attached loop
      execute statement;
    end loop;
    if guests is not null then
      execute format('grant select on %s to %s', target, array_to_string(guests, ', '));
    end if;
    perform set_config('tenon.dropped', '[]', true);
  end if;

  if guests is not null and not keep_access then
    execute format('revoke select on %s from %s', target, array_to_string(guests, ', '));
  end if;
end
