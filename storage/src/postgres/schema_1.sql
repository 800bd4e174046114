-- Locks are taken in one order, so that no two calls wait on each other: nodes by id, then shards by number.
-- A thread and its records change only under the lock on its shard.

create table wakeful.nodes (
    id bigint generated always as identity primary key,
    address text not null,
    expires timestamptz not null,
    ticket bigint not null default 0,
    spending_keys text[] not null default '{}',
    spending_points bigint[] not null default '{}'
);

-- Each write updates these rows. The spare room keeps a new version on its page, and out of the index.
create table wakeful.shards (
    shard smallint primary key,
    node bigint references wakeful.nodes on delete set null,
    epoch bigint not null default 0,
    sequence bigint not null default 0
) with (fillfactor = 20);
insert into wakeful.shards (shard) select generate_series(0, 255);

-- Ids and names are bytes, so that neither the database's encoding nor its collation matters.
create table wakeful.threads (
    shard smallint not null,
    id bytea not null,
    revision bigint not null,
    primary key (shard, id)
) with (fillfactor = 80);

create table wakeful.records (
    thread bytea not null,
    name bytea not null,
    value bytea not null,
    primary key (thread, name)
) with (fillfactor = 80);

-- The caller has locked the nodes. The foreign key alone would lock their shards in no set order.
create function wakeful.remove(members bigint[]) returns void language plpgsql as $$
begin
    perform from wakeful.shards where node = any(members) order by shard for update;
    delete from wakeful.nodes where id = any(members);
end $$;

create function wakeful.leave(member bigint) returns void language plpgsql as $$
begin
    perform wakeful.remove(array(select id from wakeful.nodes where id = member for update));
end $$;

-- A row that is renewed while this waits for its lock is tested again, and stays.
create function wakeful.reap() returns void language plpgsql as $$
begin
    perform wakeful.remove(array(
        select id from wakeful.nodes where expires <= clock_timestamp() order by id for update
    ));
end $$;

create function wakeful.claim(
    member bigint, wanted smallint[], out gained smallint[], out epochs bigint[], out highest bigint
) language plpgsql as $$
begin
    gained := '{}';
    perform from wakeful.nodes where id = member for update;
    if found then
        gained := array(
            select shard from wakeful.shards
            where shard = any(wanted) and (node is null or node = member) order by shard for update
        );
        update wakeful.shards set node = member, epoch = epoch + 1 where shard = any(gained);
    end if;
    epochs := array(select epoch from wakeful.shards where shard = any(gained) order by shard);
    highest := (select max(sequence) from wakeful.shards);
end $$;

create function wakeful.release(member bigint, held smallint[], epochs bigint[]) returns void language plpgsql as $$
begin
    perform from wakeful.nodes where id = member for update;
    perform from wakeful.shards where shard = any(held) and node = member order by shard for update;
    update wakeful.shards set node = null
    where node = member and (shard, epoch) in (select * from unnest(held, epochs));
end $$;

create function wakeful.settle(member bigint, new_ticket bigint) returns bigint language plpgsql as $$
begin
    -- An update's own lock would not wait for a write that is under way.
    perform from wakeful.nodes where id = member for update;
    update wakeful.nodes set ticket = greatest(ticket, new_ticket) where id = member;
    return (select max(sequence) from wakeful.shards);
end $$;

-- Commit i deletes the names after delete_ends[i - 1] up to delete_ends[i], and likewise for what it puts.
-- Its outcome is its revision, 0 if it removed the thread, -1 if it is fenced, or -2 for a conflict.
create function wakeful.write(
    member bigint, batch_ticket bigint, last_revision bigint,
    commit_shards smallint[], epochs bigint[], ids bytea[], expected bigint[],
    delete_ends integer[], delete_names bytea[],
    put_ends integer[], put_names bytea[], put_values bytea[]
) returns bigint[] language plpgsql set plan_cache_mode = force_generic_plan as $$
declare
    outcomes bigint[] := array_fill(-1, array[cardinality(ids)]);
    -- Both by shard number.
    held_epochs bigint[] := array_fill(null::bigint, array[256], array[0]);
    sequences bigint[] := held_epochs;
    held record;
    current_revision bigint;
    first_put integer;
begin
    -- This lock keeps out a claim, a release, a settling and a removal, and lets a renewal through.
    perform from wakeful.nodes where id = member for key share;
    perform from wakeful.nodes where id = member and ticket <= batch_ticket;
    if not found then
        return outcomes;
    end if;

    for held in
        select shard, epoch from wakeful.shards
        where shard = any(commit_shards) and node = member order by shard for update
    loop
        held_epochs[held.shard] := held.epoch;
    end loop;

    for i in 1 .. cardinality(ids) loop
        -- THE FENCE. The shard's row stays locked until this statement commits.
        continue when held_epochs[commit_shards[i]] is distinct from epochs[i];

        select revision into current_revision from wakeful.threads where shard = commit_shards[i] and id = ids[i];
        if coalesce(current_revision, 0) <> expected[i] then
            outcomes[i] := -2;
            continue;
        end if;
        last_revision := last_revision + 1;
        sequences[commit_shards[i]] := last_revision;

        for d in coalesce(delete_ends[i - 1], 0) + 1 .. delete_ends[i] loop
            delete from wakeful.records where thread = ids[i] and name = delete_names[d];
        end loop;
        first_put := coalesce(put_ends[i - 1], 0) + 1;
        for p in first_put .. put_ends[i] loop
            insert into wakeful.records values (ids[i], put_names[p], put_values[p])
            on conflict (thread, name) do update set value = excluded.value;
        end loop;

        if first_put > put_ends[i] then
            perform from wakeful.records where thread = ids[i] limit 1;
            if not found then
                delete from wakeful.threads where shard = commit_shards[i] and id = ids[i];
                outcomes[i] := 0;
                continue;
            end if;
        end if;
        if current_revision is null then
            insert into wakeful.threads values (commit_shards[i], ids[i], last_revision);
        else
            update wakeful.threads set revision = last_revision where shard = commit_shards[i] and id = ids[i];
        end if;
        outcomes[i] := last_revision;
    end loop;

    update wakeful.shards set sequence = sequences[shard]
    where shard = any(commit_shards) and sequence < sequences[shard];
    return outcomes;
end $$;

-- Adds the threads that are absent, and gives their ids. The new epoch makes a running owner load the shard again.
create function wakeful.import(
    source_sequence bigint, thread_shards smallint[], ids bytea[], revisions bigint[],
    record_threads bytea[], record_names bytea[], record_values bytea[]
) returns bytea[] language plpgsql as $$
declare
    added bytea[];
    touched smallint[];
begin
    perform from wakeful.shards where shard = any(thread_shards) order by shard for update;
    with new as (
        insert into wakeful.threads select * from unnest(thread_shards, ids, revisions)
        on conflict do nothing returning shard, id
    )
    select coalesce(array_agg(id), '{}'), array_agg(shard) into added, touched from new;
    insert into wakeful.records
    select * from unnest(record_threads, record_names, record_values) as given (thread, name, value)
    where given.thread = any(added);
    update wakeful.shards set epoch = epoch + 1, sequence = greatest(sequence, source_sequence)
    where shard = any(touched);
    return added;
end $$;
