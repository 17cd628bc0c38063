-- Times are on the database's clock unless a comment says "provider".

create table settings (name text primary key, value text not null);

create table resources (
    name         text collate "C" primary key,
    spec         jsonb   not null,           -- every process follows this, whatever its own file says
    active       boolean not null default true,
    version      bigint  not null default 1, -- rises with each change of spec, fields, columns or actions
    id_kinds     int     not null default 0,
    overflow     boolean not null default false, -- some fields have no column
    matched      text[]  not null default '{}',  -- the exclude and hash paths that have met a value
    rows         bigint  not null default 0,
    loaded_at    timestamptz,
    audited_at   timestamptz,
    confirmed_at timestamptz,                -- when the last read began that cleared a mark and wrote nothing
    revealed     text[]  not null default '{}', -- the paths that stopped being hidden, or got another hash key, until a sweep
    revealed_at  timestamptz,                -- when the last of them did
    stale_after  interval
) with (fillfactor = 50);

create view unmatched as
select name as resource, path
from resources, jsonb_array_elements_text(coalesce(spec->'Exclude', '[]') || coalesce(spec->'Hash', '[]')) path
where path <> all(matched) and rows > 0;

-- The columns that the records call for. `part` is '' for the record itself, or the path of a child table's array.
create table fields (
    resource text collate "C" not null,
    part     text   not null,
    label    text   not null,
    path     text[] not null,
    name     text   not null,
    kinds    int    not null,
    position bigint generated always as identity,
    primary key (resource, part, label)
);

-- The typed columns that exist.
create table columns (
    relation text   not null,
    name     text   not null,
    path     text[] not null,
    type     text   not null,
    state    text   not null check (state in ('live', 'filling', 'retired')),
    target   text   not null, -- the name that it has, will have or had
    attnum   smallint,        -- tells it from a namesake that someone made after dropping it
    primary key (relation, name)
);
create sequence serials;

create table misfits (
    resource text collate "C" not null,
    key      text collate "C" not null,
    pin      text not null,
    primary key (resource, key, pin)
);

create table events (
    id          text collate "C" primary key,
    type        text not null,
    resource    text collate "C",
    key         text collate "C",
    address     text,
    occurred_at timestamptz not null, -- provider
    expect      timestamptz,          -- provider
    guess       timestamptz,          -- provider
    deleted     boolean not null,
    received_at timestamptz not null default now()
);

-- An acknowledgement promises that the event is on disk, whatever the server's default.
create function durable_now() returns timestamptz language plpgsql as $$
begin
    if current_setting('synchronous_commit') = 'off' then
        perform set_config('synchronous_commit', 'on', true);
    end if;
    return now();
end $$;

-- Deliveries that were acknowledged during a flood, a batch to a row, until they are given to receive().
create table spool (
    ids text[], types text[], resources text[], keys text[], addresses text[],
    times timestamptz[], expects timestamptz[], guesses timestamptz[], deletes bigint[],
    received_at timestamptz not null default durable_now()
) with (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

create view spooled as
select e.id collate "C" as id, e.type, nullif(e.resource, '') collate "C" as resource, nullif(e.key, '') collate "C" as key, e.occurred_at, received_at
from spool, unnest(ids, types, resources, keys, times) e (id, type, resource, key, occurred_at);

create table marks (
    resource     text collate "C" not null,
    key          text collate "C" not null,
    address      text,
    source       text not null,
    lane         int  not null,                      -- 0: GET soon, 1: a list may clear it, 2: background
    due_at       timestamptz default now(),          -- NULL while its delete is held
    leased_by    bigint,
    first_at     timestamptz not null default now(),
    since        timestamptz not null default now(), -- the table may lack changes from here on
    marked_at    timestamptz not null,               -- rises with each hint, so it is the generation too
    expect       timestamptz,                        -- provider
    guess        timestamptz,                        -- provider
    change_at    timestamptz,                        -- provider: the latest event that is no delete
    delete_at    timestamptz,                        -- provider: the latest delete event
    doubt        text not null default '',           -- why a read, not an event, asked for another read
    not_found_at timestamptz,
    verdict      text not null default '',           -- on what is held back: allowed, held or accepted
    held         text not null default '',           -- 'older' or 'deletes'
    attempts     int  not null default 0,
    error        text not null default '',
    tried_at     timestamptz,
    failed_at    timestamptz,
    primary key (resource, key)
) with (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);
-- Partial, like the one below, so that the planner cannot take it for a lookup by key.
create index on marks (resource, lane, due_at) where due_at is not null;

create table tombstones (
    resource   text collate "C" not null,
    key        text collate "C" not null,
    deleted_at timestamptz not null,
    gone_at    timestamptz not null, -- when a read last confirmed a delete
    event_at   timestamptz,          -- provider
    stamp      timestamptz,          -- provider: the last version
    counted    boolean not null,     -- towards the hold on mass deletes
    had_row    boolean not null,
    raw        jsonb,
    primary key (resource, key)
);
create index on tombstones (resource, deleted_at) where counted;
-- The planner's samples would outlive the content.
alter table tombstones alter column raw set statistics 0;

-- One per resource, and one named '' for the feed.
create table cursors (
    name     text collate "C" primary key,
    head     timestamptz not null, -- provider
    settled  timestamptz not null, -- provider
    fresh_at timestamptz,
    active   boolean not null default true
) with (fillfactor = 50);

create table sweeps (
    resource text collate "C" primary key,
    run      bigint not null,
    source   text   not null,
    began    timestamptz not null,
    tail     timestamptz not null, -- provider
    spans    jsonb  not null,      -- provider: what is left to read
    read     bigint not null default 0
);

-- The keys that a sweep or a verify was given. Each run has a row with none, whose absence shows a crash's truncation.
create unlogged table seen (run bigint not null, keys text[] collate "C" not null, at timestamptz not null default now());
alter table seen alter column keys set storage external;
create index on seen (run);

create unlogged table differences (
    run     bigint not null,
    key     text collate "C" not null,
    kind    text not null,
    fields  text[] not null,
    address text not null,
    stamp   timestamptz, -- provider
    certain boolean not null,
    at      timestamptz not null default now(),
    primary key (run, key)
);

-- A lease lasts while its holder is alive here.
create unlogged table processes (
    id       bigint primary key,
    seen_at  timestamptz not null,
    daemon   boolean not null,
    webhooks boolean not null,
    forged   bigint  not null
) with (fillfactor = 20);
create view living as select * from processes where seen_at > now() - interval '6 seconds';

create table jobs (
    resource   text collate "C" not null,
    kind       text not null,
    due_at     timestamptz,
    requested  boolean not null default false, -- asked for again since it began
    holder     bigint,
    last_run   timestamptz,
    failures   int  not null default 0,
    error      text not null default '',
    rejected   boolean not null default false,
    primary key (resource, kind)
) with (fillfactor = 50);

create table changes (
    resource text collate "C" not null,
    hour     timestamptz not null,
    source   text   not null,
    n        bigint not null,
    primary key (resource, hour, source)
) with (fillfactor = 50);

create table actions (
    name      text collate "C" primary key,
    resource  text collate "C" not null,
    trigger   text not null,
    condition text not null,
    since     timestamptz not null default clock_timestamp(),
    error     text not null default ''
);

create table calls (
    seq         bigint generated always as identity primary key,
    id          uuid not null default gen_random_uuid(),
    name        text collate "C" not null,
    key         text collate "C" not null,
    status      text not null default 'pending',
    judged      boolean not null default false, -- the condition has been tried on this change
    stamp       timestamptz,                    -- provider
    raw         jsonb,                          -- NULL for a delete
    old_stamp   timestamptz,                    -- provider
    old_raw     jsonb,
    restored    boolean not null default false, -- the record had a tombstone
    attempts    int  not null default 0,
    error       text not null default '',
    queued_at   timestamptz not null default now(),
    due_at      timestamptz default now(),      -- NULL once it is over
    failed_at   timestamptz,
    finished_at timestamptz
) with (toast_tuple_target = 8160);
create index on calls (name, judged, due_at, seq) where due_at is not null;
create index on calls (name, key, seq) where due_at is not null;
create index on calls (name, key) where status = 'failed';
alter table calls alter column raw set statistics 0, alter column old_raw set statistics 0;

-- The records whose last change satisfied an action's condition. It stands in for a row that was deleted by hand.
create table satisfied (
    name    text collate "C" not null references actions on delete cascade,
    key     text collate "C" not null,
    version bigint not null, -- a hash of the record
    primary key (name, key)
);

-- The problems that have been announced, and the messages that wait to go out.
create table alerts (kind text not null, resource text not null, action text not null, primary key (kind, resource, action));
create table notices (
    seq       bigint generated always as identity primary key,
    kind      text not null,
    resource  text not null,
    text      text not null,
    queued_at timestamptz not null default now()
);

-- Stores events once each, and marks the records of those that are new. It is a function so that the server keeps its
-- plan without a prepared statement, which a pooler would lose. Rows are locked in order, so callers cannot deadlock.
create function receive(
    ids text[], types text[], resources text[], keys text[], addresses text[],
    times timestamptz[], expects timestamptz[], guesses timestamptz[], deletes bigint[], origin text
) returns void language plpgsql as $$
begin
    perform {internal}.durable_now();
    with stored as (
        insert into {internal}.events (id, type, resource, key, address, occurred_at, expect, guess, deleted)
        select unnest(ids), unnest(types), nullif(unnest(resources), ''), nullif(unnest(keys), ''), nullif(unnest(addresses), ''),
               unnest(times), unnest(expects), unnest(guesses), unnest(deletes) = 1
        on conflict do nothing
        returning resource, key, address, occurred_at, expect, guess, deleted
    )
    insert into {internal}.marks as m (resource, key, address, source, lane, since, marked_at, expect, guess, change_at, delete_at)
    select resource, key, max(address), origin, (not bool_or(deleted))::int, least(min(occurred_at), min(expect), now()), clock_timestamp(),
           max(expect), max(guess), max(occurred_at) filter (where not deleted), max(occurred_at) filter (where deleted)
    from stored where resource is not null
    group by resource, key order by resource, key
    on conflict (resource, key) do update set
        address = coalesce(excluded.address, m.address),
        source = case when m.change_at is null and m.delete_at is null then excluded.source else m.source end,
        lane = case when m.delete_at is null then excluded.lane else 0 end,
        due_at = least(m.due_at, now()),
        first_at = least(m.first_at, now()),
        since = least(m.since, excluded.since),
        marked_at = greatest(clock_timestamp(), m.marked_at + interval '1 microsecond'),
        expect = greatest(m.expect, excluded.expect),
        guess = greatest(m.guess, excluded.guess),
        change_at = greatest(m.change_at, excluded.change_at),
        delete_at = greatest(m.delete_at, excluded.delete_at),
        -- The record was alive after all, so what spoke for its absence does not count.
        doubt = case when m.doubt = 'missing' then '' else m.doubt end,
        not_found_at = null,
        held = case when m.held = 'deletes' then '' else m.held end;
end $$;

-- Casts that give NULL, not an error, for text that does not fit. The patterns keep out words such as 'now' and 'NaN'.
create function to_numeric(value text) returns numeric language plpgsql immutable strict as $$
begin
    return case when value ~ '^\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*$' then value::numeric end;
exception when data_exception then return null;
end $$;

create function to_moment(value text) returns timestamptz language plpgsql stable strict as $$
begin
    return case when value ~ '^[0-9]{4}-[0-9][0-9]-[0-9][0-9]($|[T ][0-9])' then value::timestamptz end;
exception when data_exception then return null;
end $$;

create function to_day(value text) returns date language plpgsql stable strict as $$
begin
    return case when value ~ '^[0-9]{4}-[0-9][0-9]-[0-9][0-9]($|[T ][0-9])' then left(value, 10)::date end;
exception when data_exception then return null;
end $$;

create function from_epoch(seconds numeric) returns timestamptz language sql immutable as $$
    select case when seconds between -62135596800 and 253402300799 then to_timestamp(seconds::float8) end
$$;

create view {mirror}._status as
select r.name collate "default" as resource, r.rows,
       case when r.loaded_at is not null then least(c.fresh_at, feed.fresh_at, m.since, spooled.since, case when r.spec ? 'Parent' then r.audited_at end) end as fresh_as_of,
       m.dirty + coalesce(spooled.n, 0) as dirty, m.failed, m.held, r.loaded_at, r.audited_at,
       s.read as sweep_read,
       (select count(distinct key) from misfits where resource = r.name) as misfits,
       r.overflow as fields_without_column,
       (select min(error) from jobs where resource in (r.name, '') and error <> '') as error
from resources r
left join cursors c on c.name = coalesce(r.spec->>'Parent', r.name)
left join cursors feed on feed.name = '' and feed.active
left join sweeps s on s.resource = r.name
left join (
    select resource collate "C" as resource, count(*) as n, min(at) as since
    from (select unnest(resources) as resource, unnest(times) as at from spool) e group by 1
) spooled on spooled.resource = r.name
cross join lateral (
    select min(since) as since,
           count(*) filter (where failed_at is null and held = '') as dirty,
           count(*) filter (where failed_at is not null) as failed,
           count(*) filter (where held <> '') as held
    from marks where resource = r.name
) m
where r.active;

create view {mirror}._events as
select e.id, e.type, e.resource, e.key as record_id, e.occurred_at, e.received_at,
       case when e.resource is null then 'ignored'
            when m.key is null or e.received_at < m.first_at then 'done'
            when m.failed_at is not null then 'failed'
            else 'pending' end as status
from events e left join marks m on m.resource = e.resource and m.key = e.key
union all (
    select distinct on (id) id, type, resource, key, occurred_at, received_at, case when resource is null then 'ignored' else 'pending' end
    from spooled s where not exists (select from events where id = s.id) order by id, received_at
);

create view {mirror}._deleted as select resource, key as id, deleted_at, raw as _raw from tombstones;

create view {mirror}._failures as
select resource, key as id, attempts, error, failed_at, due_at as next_attempt_at from marks where failed_at is not null;

create view {mirror}._actions as
select name, key as record_id, 'call_' || id as webhook_id, status, attempts, nullif(error, '') as error,
       queued_at, due_at as next_attempt_at, finished_at
from calls where judged or attempts > 0;
