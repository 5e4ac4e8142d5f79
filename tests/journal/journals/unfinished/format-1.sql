PRAGMA application_id = 1195463749;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    path TEXT,
    status TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run_id, seq)
) WITHOUT ROWID
;
INSERT INTO "events" VALUES('killed',1,'run',NULL,'running',1.79852049486640644068e+09);
INSERT INTO "events" VALUES('killed',2,'task','ask','running',1.79852049486838316914e+09);
INSERT INTO "events" VALUES('killed',3,'try','ask','unfinished',1.79852049488354277613e+09);
INSERT INTO "events" VALUES('killed',4,'try','ask','rejected',1.79852049488401746746e+09);
INSERT INTO "events" VALUES('killed',5,'try','ask','unfinished',1.79852049488477158546e+09);
INSERT INTO "events" VALUES('killed',6,'try','ask','accepted',1.79852049488506221769e+09);
INSERT INTO "events" VALUES('killed',7,'task','ask','accepted',1.79852049488510727886e+09);
INSERT INTO "events" VALUES('killed',8,'task','name','waiting',1.7985204948859820366e+09);
INSERT INTO "events" VALUES('killed',9,'run',NULL,'waiting',1.79852049488662266724e+09);
INSERT INTO "events" VALUES('killed',10,'task','name','accepted',1.79852049532033514975e+09);
INSERT INTO "events" VALUES('killed',11,'run',NULL,'running',1.79852049533295226101e+09);
INSERT INTO "events" VALUES('killed',12,'task','each','running',1.79852049533496427535e+09);
INSERT INTO "events" VALUES('killed',13,'task','each[0]','accepted',1.79852049534957337379e+09);
INSERT INTO "events" VALUES('waiting',1,'run',NULL,'running',1.79852049946958780293e+09);
INSERT INTO "events" VALUES('waiting',2,'task','ask','running',1.79852049947252821925e+09);
INSERT INTO "events" VALUES('waiting',3,'task','ask','accepted',1.79852049947391796113e+09);
INSERT INTO "events" VALUES('waiting',4,'task','name','waiting',1.79852049947487664226e+09);
INSERT INTO "events" VALUES('waiting',5,'run',NULL,'waiting',1.79852049947566771511e+09);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    file TEXT NOT NULL,
    status TEXT NOT NULL,
    error TEXT,
    steps TEXT NOT NULL,
    choices TEXT NOT NULL,
    forked_from TEXT,
    cancel_requested INTEGER NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    claimed DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL
);
INSERT INTO "runs" VALUES('killed','unfinished','/project/workflow.yml','running',NULL,'[{"id": "ask", "kind": "prompt", "description": "", "after": []}, {"id": "name", "kind": "human", "description": "", "after": ["ask"]}, {"id": "each", "kind": "script", "description": "", "after": ["name"]}]','{"models": [], "base_url": null, "concurrency": null, "environment_model": null, "environment_base_url": null, "allow_host": false, "temporal": null, "files": {}, "served": false}',NULL,0,1.79852049486479592318e+09,1.79852049533289599413e+09,2.1767139434814453125e-02);
INSERT INTO "runs" VALUES('waiting','unfinished','/project/workflow.yml','waiting',NULL,'[{"id": "ask", "kind": "prompt", "description": "", "after": []}, {"id": "name", "kind": "human", "description": "", "after": ["ask"]}, {"id": "each", "kind": "script", "description": "", "after": ["name"]}]','{"models": [], "base_url": null, "concurrency": null, "environment_model": null, "environment_base_url": null, "allow_host": false, "temporal": null, "files": {}, "served": false}',NULL,0,1.79852049946757745748e+09,1.79852049946757745748e+09,0.00802755355834961);
CREATE TABLE scores (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run_id, name)
);
CREATE TABLE tasks (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    parent TEXT,
    step TEXT NOT NULL,
    item INTEGER,
    round INTEGER,
    role TEXT NOT NULL,
    status TEXT NOT NULL,
    format TEXT,
    items INTEGER,
    again INTEGER NOT NULL,
    work_digest TEXT,
    gate_digest TEXT,
    cache_key TEXT,
    started DOUBLE PRECISION NOT NULL,
    finished DOUBLE PRECISION,
    error TEXT,
    value TEXT,
    document TEXT,
    given TEXT,
    PRIMARY KEY (run_id, path)
);
INSERT INTO "tasks" VALUES('killed','',NULL,'',NULL,NULL,'workflow','running',NULL,NULL,0,NULL,NULL,NULL,1.79852049486479592318e+09,NULL,NULL,NULL,NULL,'{}');
INSERT INTO "tasks" VALUES('killed','ask','','ask',NULL,NULL,'task','accepted','json',NULL,0,'2a0f4b430fcbcca9756a43b9b1b6c4e6','dda9d011d15d15c255cfbb2c0c62a2b9','45293da6ee32e54e9e21cf374a3a6262',1.79852049486828780176e+09,1.79852049488501763343e+09,NULL,'7',NULL,NULL);
INSERT INTO "tasks" VALUES('killed','name','','name',NULL,NULL,'task','accepted','text',NULL,0,'877d04d2b79a644a0f8f3adf1f6bb1ff','08cd22b5a204983834f18cc5d07daa39',NULL,1.79852049488579154011e+09,1.79852049532011795045e+09,NULL,'"Zoë"',NULL,'"Who wants 7?"');
INSERT INTO "tasks" VALUES('killed','each','','each',NULL,NULL,'items','running',NULL,3,0,'5c1a1841ec5c64cc2db55e19996056f6',NULL,NULL,1.79852049533477187153e+09,NULL,NULL,NULL,NULL,'[0, 1, 2]');
INSERT INTO "tasks" VALUES('killed','each[0]','each','each',0,NULL,'task','accepted','text',NULL,0,'5c1a1841ec5c64cc2db55e19996056f6','08cd22b5a204983834f18cc5d07daa39',NULL,1.79852049533545923229e+09,1.79852049534944963453e+09,NULL,'"Zoë0"',NULL,NULL);
INSERT INTO "tasks" VALUES('waiting','',NULL,'',NULL,NULL,'workflow','running',NULL,NULL,0,NULL,NULL,NULL,1.79852049946757745748e+09,NULL,NULL,NULL,NULL,'{}');
INSERT INTO "tasks" VALUES('waiting','ask','','ask',NULL,NULL,'task','accepted','json',NULL,0,'2a0f4b430fcbcca9756a43b9b1b6c4e6','dda9d011d15d15c255cfbb2c0c62a2b9','45293da6ee32e54e9e21cf374a3a6262',1.79852049947240376468e+09,1.79852049947377085688e+09,NULL,'7',NULL,NULL);
INSERT INTO "tasks" VALUES('waiting','name','','name',NULL,NULL,'task','waiting',NULL,NULL,0,'877d04d2b79a644a0f8f3adf1f6bb1ff',NULL,NULL,1.7985204994746675491e+09,NULL,NULL,NULL,NULL,'"Who wants 7?"');
CREATE TABLE tries (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    top_step TEXT NOT NULL,
    model TEXT,
    attempt INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    decoding TEXT,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    usd DOUBLE PRECISION,
    inherited INTEGER NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION,
    violations TEXT NOT NULL,
    fixes TEXT NOT NULL,
    error TEXT,
    messages TEXT,
    reply TEXT,
    text TEXT,
    reasoning TEXT,
    log TEXT
);
INSERT INTO "tries" VALUES(1,'killed','ask','ask','scripted:/project/replies.yml',1,'rejected','free',0,0,0.0,0,1.79852049488330507278e+09,1.26840000120864715427e-05,'[{"path": "", "rule": "no-document", "message": "the reply holds no document; give one JSON integer", "line": null, "column": null}]','[]',NULL,'[{"role": "user", "content": "Reply with only one JSON document, in this form:\ninteger\n\nName a number"}]','seven',NULL,NULL,NULL);
INSERT INTO "tries" VALUES(2,'killed','ask','ask','scripted:/project/replies.yml',1,'accepted','free',0,0,0.0,0,1.79852049488469147679e+09,6.34199977866956e-06,'[]','[]',NULL,'[{"role": "user", "content": "Reply with only one JSON document, in this form:\ninteger\n\nName a number"}, {"role": "assistant", "content": "seven"}, {"role": "user", "content": "That reply was rejected:\n- the reply holds no document; give one JSON integer\n\nReply again with the whole corrected answer, and nothing else."}]','7',NULL,NULL,NULL);
INSERT INTO "tries" VALUES(3,'killed','name','name',NULL,1,'accepted',NULL,0,0,NULL,0,1.79852049531976795199e+09,3.4236907958984375e-04,'[]','[]',NULL,NULL,'Zoë',NULL,NULL,NULL);
INSERT INTO "tries" VALUES(4,'killed','each[0]','each',NULL,1,'accepted',NULL,0,0,NULL,0,1.79852049533556699757e+09,1.38475894927978515625e-02,'[]','[]',NULL,NULL,'Zoë0
',NULL,NULL,NULL);
INSERT INTO "tries" VALUES(5,'waiting','ask','ask',NULL,1,'accepted','cached from run killed',0,0,NULL,0,1.79852049947358322138e+09,0.000156402587890625,'[]','[]',NULL,NULL,'7',NULL,NULL,NULL);
CREATE INDEX runs_by_age ON runs (created);
CREATE INDEX tasks_by_parent ON tasks (run_id, parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_cache_key ON tasks (cache_key) WHERE cache_key IS NOT NULL;
CREATE INDEX tries_by_task ON tries (run_id, path);
CREATE VIEW results AS
SELECT t.run_id, r.workflow, t.path, t.step, t.item, t.round, t.value, t.document, t.finished
FROM tasks t JOIN runs r ON r.id = t.run_id
WHERE t.status = 'accepted' AND t.value IS NOT NULL AND t.path <> '';
CREATE VIEW outputs AS
SELECT t.run_id, r.workflow, t.given AS inputs, t.value, t.document, t.finished
FROM tasks t JOIN runs r ON r.id = t.run_id
WHERE t.status = 'accepted' AND t.path = '';
CREATE VIEW calls AS
SELECT t.run_id, r.workflow, t.path, t.model, t.attempt, t.outcome, t.messages, t.reply,
    t.violations, t.input_tokens, t.output_tokens, t.usd, t.started, t.seconds
FROM tries t JOIN runs r ON r.id = t.run_id
WHERE t.model IS NOT NULL AND t.inherited = 0;
COMMIT;
