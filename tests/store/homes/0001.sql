BEGIN TRANSACTION;
CREATE TABLE alembic_version ( version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num) );
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE alias ( page_id VARCHAR NOT NULL, "key" VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, name VARCHAR NOT NULL, entity_id VARCHAR, change INTEGER NOT NULL, CONSTRAINT pk_alias PRIMARY KEY (page_id, "key"), CONSTRAINT fk_alias_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "alias" VALUES('mvrpajcgap','postgresql','tmrcrh3ac3','PostgreSQL','xpsp656sdr',3);
INSERT INTO "alias" VALUES('mvrpajcgap','postgres','tmrcrh3ac3','Postgres','xpsp656sdr',3);
INSERT INTO "alias" VALUES('4ryvavmjru','handbook','tmrcrh3ac3','Handbook',NULL,7);
CREATE TABLE change ( wiki_id VARCHAR NOT NULL, number INTEGER NOT NULL, id VARCHAR NOT NULL, author VARCHAR NOT NULL, author_kind VARCHAR NOT NULL, user_id VARCHAR, reason VARCHAR NOT NULL, at DATETIME NOT NULL, final BOOLEAN NOT NULL, undone_by INTEGER, journal JSON NOT NULL, CONSTRAINT pk_change PRIMARY KEY (wiki_id, number), CONSTRAINT fk_change_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, CONSTRAINT uq_change_id UNIQUE (id) );
INSERT INTO "change" VALUES('tmrcrh3ac3',1,'68x3efjdv4','Owner','person','yk9s2pxcju','Created the wiki','2027-01-02 12:13:13.962359',0,NULL,'{}');
INSERT INTO "change" VALUES('tmrcrh3ac3',2,'fdxv2hp946','Owner','person','yk9s2pxcju','Added Transcript:99ug34xy9y','2027-01-02 12:13:13.974407',0,NULL,'{}');
INSERT INTO "change" VALUES('tmrcrh3ac3',3,'w4bbay5th5','Librarian','librarian',NULL,'Filed Transcript:99ug34xy9y','2027-01-02 12:13:17.563186',0,NULL,'{"statements": {"k6z6ey2qfv": [null, {"page_id": "wyezqrmt2w", "block_hash": "b38abaa89103e87d1988f71c", "state": "current", "successor_id": null, "said_at": "2026-04-01T00:00:00Z", "by_hand": false, "reworded": false, "quoted": false, "ended_change": null}], "wu5ybhu3pp": [null, {"page_id": "mvrpajcgap", "block_hash": "a714f6fc9dbe7616c3474b0a", "state": "current", "successor_id": null, "said_at": "2026-04-01T00:00:00Z", "by_hand": false, "reworded": false, "quoted": false, "ended_change": null}], "w87dus4uc8": [null, {"page_id": "wyezqrmt2w", "block_hash": "52bf6b1a7b3395ded8c48150", "state": "current", "successor_id": null, "said_at": "2026-04-01T00:00:00Z", "by_hand": false, "reworded": false, "quoted": false, "ended_change": null}]}, "struck": []}');
INSERT INTO "change" VALUES('tmrcrh3ac3',4,'sh4j54wz7g','Owner','person','yk9s2pxcju','Added Transcript:k7nhz4aaxf','2027-01-02 12:13:17.642857',0,NULL,'{}');
INSERT INTO "change" VALUES('tmrcrh3ac3',5,'pytra8yzj4','Librarian','librarian',NULL,'Filed Transcript:k7nhz4aaxf','2027-01-02 12:13:17.743918',0,NULL,'{"statements": {"4baqpfdtzg": [null, {"page_id": "wyezqrmt2w", "block_hash": "b5f3155c387e03fca61806bb", "state": "current", "successor_id": null, "said_at": "2026-11-01T00:00:00Z", "by_hand": false, "reworded": false, "quoted": false, "ended_change": null}], "k6z6ey2qfv": [{"page_id": "wyezqrmt2w", "block_hash": "b38abaa89103e87d1988f71c", "state": "current", "successor_id": null, "said_at": "2026-04-01T00:00:00Z", "by_hand": false, "reworded": false, "quoted": false, "ended_change": null}, {"page_id": "wyezqrmt2w", "block_hash": "b38abaa89103e87d1988f71c", "state": "superseded", "successor_id": "4baqpfdtzg", "said_at": "2026-04-01T00:00:00Z", "by_hand": false, "reworded": false, "quoted": false, "ended_change": 5}]}, "struck": []}');
INSERT INTO "change" VALUES('tmrcrh3ac3',6,'6axh8nx69b','Owner','person','yk9s2pxcju','Created Page:4ryvavmjru','2027-01-02 12:13:17.767004',0,NULL,'{}');
INSERT INTO "change" VALUES('tmrcrh3ac3',7,'ashx8u5u5t','Owner','person','yk9s2pxcju','Edited Page:4ryvavmjru','2027-01-02 12:13:17.787001',0,NULL,'{}');
INSERT INTO "change" VALUES('tmrcrh3ac3',8,'94n4nszzgp','Owner','person','yk9s2pxcju','Added Transcript:nfya957a9v','2027-01-02 12:13:17.815725',0,NULL,'{}');
CREATE TABLE cleanup ( id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, CONSTRAINT pk_cleanup PRIMARY KEY (id) );
CREATE TABLE derivation ( id INTEGER NOT NULL, page_id VARCHAR NOT NULL, kind VARCHAR NOT NULL, value VARCHAR NOT NULL, previous VARCHAR NOT NULL, transcript_id VARCHAR, rests_on JSON NOT NULL, change INTEGER NOT NULL, CONSTRAINT pk_derivation PRIMARY KEY (id), CONSTRAINT fk_derivation_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "derivation" VALUES(1,'wyezqrmt2w','title','Billing','','99ug34xy9y','[]',3);
INSERT INTO "derivation" VALUES(2,'mvrpajcgap','title','Databases','','99ug34xy9y','[]',3);
INSERT INTO "derivation" VALUES(3,'mvrpajcgap','alias','PostgreSQL','','99ug34xy9y','[]',3);
INSERT INTO "derivation" VALUES(4,'mvrpajcgap','alias','Postgres','','99ug34xy9y','[]',3);
CREATE TABLE entity ( id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, name VARCHAR NOT NULL, type VARCHAR NOT NULL, page_id VARCHAR NOT NULL, CONSTRAINT pk_entity PRIMARY KEY (id), CONSTRAINT fk_entity_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, CONSTRAINT fk_entity_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "entity" VALUES('xpsp656sdr','tmrcrh3ac3','PostgreSQL','tool','mvrpajcgap');
CREATE TABLE evidence ( said_at DATETIME NOT NULL, utc_offset INTEGER NOT NULL, date_assumed BOOLEAN NOT NULL, statement_id VARCHAR NOT NULL, transcript_id VARCHAR NOT NULL, message INTEGER NOT NULL, quote VARCHAR NOT NULL, speaker VARCHAR NOT NULL, change INTEGER NOT NULL, CONSTRAINT pk_evidence PRIMARY KEY (statement_id, transcript_id, message), CONSTRAINT fk_evidence_statement_id FOREIGN KEY(statement_id) REFERENCES statement (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, CONSTRAINT fk_evidence_transcript_id FOREIGN KEY(transcript_id) REFERENCES transcript (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "evidence" VALUES('2026-04-01 00:00:00.000000',0,0,'k6z6ey2qfv','99ug34xy9y',1,'Mirela owns billing.','Ana',3);
INSERT INTO "evidence" VALUES('2026-04-01 00:00:00.000000',0,0,'wu5ybhu3pp','99ug34xy9y',2,'PostgreSQL, or Postgres, holds the orders.','Ana',3);
INSERT INTO "evidence" VALUES('2026-04-01 00:00:00.000000',0,0,'w87dus4uc8','99ug34xy9y',2,'holds the orders','Ana',3);
INSERT INTO "evidence" VALUES('2026-11-01 00:00:00.000000',0,0,'4baqpfdtzg','k7nhz4aaxf',1,'Osvaldo owns billing now.','Ana',5);
CREATE TABLE installation ( id VARCHAR NOT NULL, CONSTRAINT pk_installation PRIMARY KEY (id) );
INSERT INTO "installation" VALUES('fyvxmfru7x');
CREATE TABLE link ( page_id VARCHAR NOT NULL, target VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, CONSTRAINT pk_link PRIMARY KEY (page_id, target), CONSTRAINT fk_link_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "link" VALUES('wyezqrmt2w','mvrpajcgap','tmrcrh3ac3');
INSERT INTO "link" VALUES('4ryvavmjru','[[postgres','tmrcrh3ac3');
INSERT INTO "link" VALUES('4ryvavmjru','[[billing','tmrcrh3ac3');
CREATE TABLE member ( user_id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, role VARCHAR NOT NULL, CONSTRAINT pk_member PRIMARY KEY (user_id, wiki_id), CONSTRAINT fk_member_user_id FOREIGN KEY(user_id) REFERENCES user (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, CONSTRAINT fk_member_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "member" VALUES('yk9s2pxcju','tmrcrh3ac3','owner');
CREATE TABLE mention ( transcript_id VARCHAR NOT NULL, page_id VARCHAR NOT NULL, CONSTRAINT pk_mention PRIMARY KEY (transcript_id, page_id), CONSTRAINT fk_mention_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "mention" VALUES('99ug34xy9y','wyezqrmt2w');
INSERT INTO "mention" VALUES('99ug34xy9y','mvrpajcgap');
INSERT INTO "mention" VALUES('k7nhz4aaxf','wyezqrmt2w');
CREATE TABLE message ( said_at DATETIME NOT NULL, utc_offset INTEGER NOT NULL, date_assumed BOOLEAN NOT NULL, transcript_id VARCHAR NOT NULL, number INTEGER NOT NULL, position INTEGER NOT NULL, role VARCHAR NOT NULL, name VARCHAR, at DATETIME, retired BOOLEAN NOT NULL, chain VARCHAR NOT NULL, first_chain VARCHAR, content VARCHAR NOT NULL, CONSTRAINT pk_message PRIMARY KEY (transcript_id, number), CONSTRAINT fk_message_transcript_id FOREIGN KEY(transcript_id) REFERENCES transcript (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "message" VALUES('2026-04-01 00:00:00.000000',0,0,'99ug34xy9y',1,0,'user','Ana',NULL,0,'0fb4e855dc6512516c4bece0',NULL,'Mirela owns billing.');
INSERT INTO "message" VALUES('2026-04-01 00:00:00.000000',0,0,'99ug34xy9y',2,1,'user','Ana',NULL,0,'3542436541e0cec4c19c4108',NULL,'PostgreSQL, or Postgres, holds the orders.');
INSERT INTO "message" VALUES('2026-11-01 00:00:00.000000',0,0,'k7nhz4aaxf',1,0,'user','Ana',NULL,0,'9e5221f493d54d848dbc3e5b',NULL,'Osvaldo owns billing now.');
INSERT INTO "message" VALUES('2026-12-01 00:00:00.000000',0,0,'nfya957a9v',1,0,'user','Ana',NULL,0,'0237a5c8d8766761f314319a',NULL,'Refunds are made within a week.');
CREATE TABLE page ( id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, title VARCHAR NOT NULL, title_key VARCHAR NOT NULL, type VARCHAR NOT NULL, status VARCHAR NOT NULL, tags JSON NOT NULL, shelf VARCHAR NOT NULL, summary VARCHAR NOT NULL, words INTEGER NOT NULL, untidy BOOLEAN NOT NULL, tidied_words INTEGER NOT NULL, revision INTEGER NOT NULL, change INTEGER NOT NULL, merged_into VARCHAR, created_at DATETIME NOT NULL, updated_at DATETIME NOT NULL, written_at JSON NOT NULL, content VARCHAR NOT NULL, CONSTRAINT pk_page PRIMARY KEY (id), CONSTRAINT fk_page_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "page" VALUES('wyezqrmt2w','tmrcrh3ac3','Billing','billing','concept','active','[]','','Osvaldo owns billing now.',6,0,0,2,5,NULL,'2027-01-02 12:13:17.565152','2027-01-02 12:13:17.743918','{}','## Key Facts

- Osvaldo owns billing now. [Ana, 2026-11-01](Transcript:k7nhz4aaxf#m1)

## Relations

- uses Page:mvrpajcgap [Ana, 2026-04-01](Transcript:99ug34xy9y#m2)
');
INSERT INTO "page" VALUES('mvrpajcgap','tmrcrh3ac3','Databases','databases','concept','active','[]','','PostgreSQL, or Postgres, holds the orders.',6,0,0,1,3,NULL,'2027-01-02 12:13:17.568752','2027-01-02 12:13:17.563186','{}','## Key Facts

- PostgreSQL, or Postgres, holds the orders. [Ana, 2026-04-01](Transcript:99ug34xy9y#m2)
');
INSERT INTO "page" VALUES('4ryvavmjru','tmrcrh3ac3','Team Handbook','team handbook','concept','active','[]','','Start with Postgres.',5,0,0,2,7,NULL,'2027-01-02 12:13:17.766867','2027-01-02 12:13:17.787001','{}','Start with [[Postgres]].

## Relations

- part-of [[Billing]]
');
CREATE TABLE revision ( wiki_id VARCHAR NOT NULL, change INTEGER NOT NULL, subject_id VARCHAR NOT NULL, kind VARCHAR NOT NULL, number INTEGER NOT NULL, snapshot JSON NOT NULL, CONSTRAINT pk_revision PRIMARY KEY (wiki_id, change, subject_id), CONSTRAINT fk_revision_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "revision" VALUES('tmrcrh3ac3',1,'tmrcrh3ac3','wiki',1,'{"name": "Notes", "description": "", "guide": "", "content": ""}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',2,'99ug34xy9y','transcript',1,'{"added": [[1, 3]], "retired": []}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',3,'wyezqrmt2w','page',1,'{"title": "Billing", "type": "concept", "status": "active", "tags": [], "shelf": "", "merged_into": null, "content": "## Key Facts\n\n- Mirela owns billing. [Ana, 2026-04-01](Transcript:99ug34xy9y#m1)\n\n## Relations\n\n- uses Page:mvrpajcgap [Ana, 2026-04-01](Transcript:99ug34xy9y#m2)\n"}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',3,'mvrpajcgap','page',1,'{"title": "Databases", "type": "concept", "status": "active", "tags": [], "shelf": "", "merged_into": null, "content": "## Key Facts\n\n- PostgreSQL, or Postgres, holds the orders. [Ana, 2026-04-01](Transcript:99ug34xy9y#m2)\n"}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',3,'99ug34xy9y','filing',1,'{}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',4,'k7nhz4aaxf','transcript',1,'{"added": [[1, 2]], "retired": []}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',5,'wyezqrmt2w','page',2,'{"content": "## Key Facts\n\n- Osvaldo owns billing now. [Ana, 2026-11-01](Transcript:k7nhz4aaxf#m1)\n\n## Relations\n\n- uses Page:mvrpajcgap [Ana, 2026-04-01](Transcript:99ug34xy9y#m2)\n", "type": "concept", "status": "active", "title": "Billing", "tags": [], "shelf": "", "merged_into": null}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',5,'k7nhz4aaxf','filing',1,'{}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',6,'4ryvavmjru','page',1,'{"title": "Handbook", "type": "concept", "tags": [], "shelf": "", "content": "Start with [[Postgres]].\n\n## Relations\n\n- part-of [[Billing]]\n", "status": "active", "merged_into": null}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',7,'4ryvavmjru','page',2,'{"content": "Start with [[Postgres]].\n\n## Relations\n\n- part-of [[Billing]]\n", "type": "concept", "status": "active", "title": "Team Handbook", "tags": [], "shelf": "", "merged_into": null}');
INSERT INTO "revision" VALUES('tmrcrh3ac3',8,'nfya957a9v','transcript',1,'{"added": [[1, 2]], "retired": []}');
CREATE TABLE saved_plan ( subject_id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, job_key VARCHAR NOT NULL, "plan" JSON NOT NULL, CONSTRAINT pk_saved_plan PRIMARY KEY (subject_id), CONSTRAINT fk_saved_plan_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
CREATE TABLE spending ( day VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, calls INTEGER NOT NULL, cost FLOAT NOT NULL, CONSTRAINT pk_spending PRIMARY KEY (day, wiki_id) );
INSERT INTO "spending" VALUES('2027-01-02','tmrcrh3ac3',2,1.21637999999999989186e-02);
CREATE TABLE statement ( id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, page_id VARCHAR NOT NULL, block_hash VARCHAR NOT NULL, text VARCHAR NOT NULL, text_hash VARCHAR NOT NULL, state VARCHAR NOT NULL, successor_id VARCHAR, said_at DATETIME NOT NULL, by_hand BOOLEAN NOT NULL, reworded BOOLEAN NOT NULL, quoted BOOLEAN NOT NULL, change INTEGER NOT NULL, ended_change INTEGER, CONSTRAINT pk_statement PRIMARY KEY (id), CONSTRAINT fk_statement_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, CONSTRAINT fk_statement_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "statement" VALUES('k6z6ey2qfv','tmrcrh3ac3','wyezqrmt2w','b38abaa89103e87d1988f71c','Mirela owns billing.','b38abaa89103e87d1988f71c','superseded','4baqpfdtzg','2026-04-01 00:00:00.000000',0,0,0,3,5);
INSERT INTO "statement" VALUES('wu5ybhu3pp','tmrcrh3ac3','mvrpajcgap','a714f6fc9dbe7616c3474b0a','PostgreSQL, or Postgres, holds the orders.','a714f6fc9dbe7616c3474b0a','current',NULL,'2026-04-01 00:00:00.000000',0,0,0,3,NULL);
INSERT INTO "statement" VALUES('w87dus4uc8','tmrcrh3ac3','wyezqrmt2w','52bf6b1a7b3395ded8c48150','uses Page:mvrpajcgap','52bf6b1a7b3395ded8c48150','current',NULL,'2026-04-01 00:00:00.000000',0,0,0,3,NULL);
INSERT INTO "statement" VALUES('4baqpfdtzg','tmrcrh3ac3','wyezqrmt2w','b5f3155c387e03fca61806bb','Osvaldo owns billing now.','b5f3155c387e03fca61806bb','current',NULL,'2026-11-01 00:00:00.000000',0,0,0,5,NULL);
CREATE TABLE timeline ( id INTEGER NOT NULL, page_id VARCHAR NOT NULL, at DATETIME NOT NULL, day VARCHAR NOT NULL, event VARCHAR NOT NULL, transcript_id VARCHAR, message INTEGER, statement_id VARCHAR, by_hand BOOLEAN NOT NULL, change INTEGER NOT NULL, CONSTRAINT pk_timeline PRIMARY KEY (id), CONSTRAINT fk_timeline_page_id FOREIGN KEY(page_id) REFERENCES page (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "timeline" VALUES(1,'wyezqrmt2w','2026-04-01 00:00:00.000000','2026-04-01','2 statements added','99ug34xy9y',NULL,NULL,0,3);
INSERT INTO "timeline" VALUES(2,'mvrpajcgap','2026-04-01 00:00:00.000000','2026-04-01','1 statement added','99ug34xy9y',NULL,NULL,0,3);
INSERT INTO "timeline" VALUES(3,'wyezqrmt2w','2026-11-01 00:00:00.000000','2026-11-01','Superseded: Mirela owns billing. [Ana, 2026-04-01](Transcript:99ug34xy9y#m1)','k7nhz4aaxf',1,'k6z6ey2qfv',0,5);
CREATE TABLE token ( hash VARCHAR NOT NULL, user_id VARCHAR NOT NULL, kind VARCHAR NOT NULL, created_at DATETIME NOT NULL, expires_at DATETIME, CONSTRAINT pk_token PRIMARY KEY (hash), CONSTRAINT fk_token_user_id FOREIGN KEY(user_id) REFERENCES user (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
INSERT INTO "token" VALUES('4a893a687496db87f6306c983609e4fcbcde6d696e14130484a504135cd942c4','yk9s2pxcju','api','2027-01-02 12:13:13.956232',NULL);
CREATE TABLE tombstone ( wiki_id VARCHAR NOT NULL, hash VARCHAR NOT NULL, transcript_id VARCHAR NOT NULL, CONSTRAINT pk_tombstone PRIMARY KEY (wiki_id, hash, transcript_id), CONSTRAINT fk_tombstone_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
CREATE TABLE transcript ( id VARCHAR NOT NULL, wiki_id VARCHAR NOT NULL, title VARCHAR NOT NULL, opening VARCHAR NOT NULL, external_id VARCHAR, occurred_at DATETIME, created_at DATETIME NOT NULL, said_at DATETIME NOT NULL, queued_at DATETIME NOT NULL, reserved_until DATETIME, backlog BOOLEAN NOT NULL, content_hash VARCHAR NOT NULL, last_number INTEGER NOT NULL, version INTEGER NOT NULL, status VARCHAR NOT NULL, next_number INTEGER NOT NULL, next_offset INTEGER NOT NULL, window_halvings INTEGER NOT NULL, refiling BOOLEAN NOT NULL, receipt JSON NOT NULL, CONSTRAINT pk_transcript PRIMARY KEY (id), CONSTRAINT fk_transcript_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, CONSTRAINT uq_transcript_wiki_id_external_id UNIQUE (wiki_id, external_id) );
INSERT INTO "transcript" VALUES('99ug34xy9y','tmrcrh3ac3','','Mirela owns billing.',NULL,'2026-04-01 00:00:00.000000','2027-01-02 12:13:13.973642','2026-04-01 00:00:00.000000','2027-01-02 12:13:13.973642',NULL,0,'3542436541e0cec4c19c4108',2,1,'ingested',3,0,0,0,'{"outcome": "filed", "added": 3, "confirmed": 0, "superseded": 0, "outdated": 0, "withdrawn": 0, "redacted": 0, "left_out": [], "note": "", "pages": [{"page_id": "wyezqrmt2w", "title": ""}, {"page_id": "mvrpajcgap", "title": ""}], "model": "anthropic:claude-sonnet-5-6", "usage": {"calls": 1, "input_tokens": 3845, "cached_tokens": 0, "output_tokens": 154, "cost": 0.011116, "seconds": 3.548}, "error": null}');
INSERT INTO "transcript" VALUES('k7nhz4aaxf','tmrcrh3ac3','','Osvaldo owns billing now.',NULL,'2026-11-01 00:00:00.000000','2027-01-02 12:13:17.642244','2026-11-01 00:00:00.000000','2027-01-02 12:13:17.642244',NULL,0,'9e5221f493d54d848dbc3e5b',1,1,'ingested',2,0,0,0,'{"outcome": "filed", "added": 0, "confirmed": 0, "superseded": 1, "outdated": 0, "withdrawn": 0, "redacted": 0, "left_out": [], "note": "", "pages": [{"page_id": "wyezqrmt2w", "title": ""}], "model": "anthropic:claude-sonnet-5-6", "usage": {"calls": 1, "input_tokens": 3928, "cached_tokens": 3773, "output_tokens": 36, "cost": 0.001047, "seconds": 0.078}, "error": null}');
INSERT INTO "transcript" VALUES('nfya957a9v','tmrcrh3ac3','','Refunds are made within a week.',NULL,'2026-12-01 00:00:00.000000','2027-01-02 12:13:17.810827','2026-12-01 00:00:00.000000','2027-01-02 12:13:17.810827',NULL,0,'0237a5c8d8766761f314319a',1,1,'pending',1,0,0,0,'{}');
CREATE TABLE user ( id VARCHAR NOT NULL, name VARCHAR NOT NULL, name_key VARCHAR NOT NULL, created_at DATETIME NOT NULL, CONSTRAINT pk_user PRIMARY KEY (id), CONSTRAINT uq_user_name_key UNIQUE (name_key) );
INSERT INTO "user" VALUES('yk9s2pxcju','Owner','owner','2027-01-02 12:13:13.954578');
CREATE TABLE vector ( wiki_id VARCHAR NOT NULL, model VARCHAR NOT NULL, text_hash VARCHAR NOT NULL, data BLOB NOT NULL, CONSTRAINT pk_vector PRIMARY KEY (wiki_id, model, text_hash), CONSTRAINT fk_vector_wiki_id FOREIGN KEY(wiki_id) REFERENCES wiki (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED );
CREATE TABLE wiki ( id VARCHAR NOT NULL, owner_id VARCHAR NOT NULL, name VARCHAR NOT NULL, name_key VARCHAR NOT NULL, description VARCHAR NOT NULL, guide VARCHAR NOT NULL, content VARCHAR NOT NULL, revision INTEGER NOT NULL, change_count INTEGER NOT NULL, last_forgetting INTEGER NOT NULL, created_at DATETIME NOT NULL, hold_code VARCHAR, hold_reason VARCHAR NOT NULL, hold_count INTEGER NOT NULL, hold_until DATETIME, CONSTRAINT pk_wiki PRIMARY KEY (id), CONSTRAINT fk_wiki_owner_id FOREIGN KEY(owner_id) REFERENCES user (id), CONSTRAINT uq_wiki_owner_id_name_key UNIQUE (owner_id, name_key) );
INSERT INTO "wiki" VALUES('tmrcrh3ac3','yk9s2pxcju','Notes','notes','','','',1,8,0,'2027-01-02 12:13:13.960222',NULL,'',0,NULL);
CREATE INDEX ix_token_user_id ON token (user_id);
CREATE INDEX ix_member_wiki_id ON member (wiki_id);
CREATE INDEX ix_page_merged_into ON page (merged_into);
CREATE INDEX ix_page_untidy_wiki_id ON page (untidy, wiki_id);
CREATE INDEX ix_page_wiki_id_change ON page (wiki_id, change);
CREATE INDEX ix_page_wiki_id_shelf_title_key_id ON page (wiki_id, shelf, title_key, id);
CREATE INDEX ix_page_wiki_id_title_key_id ON page (wiki_id, title_key, id);
CREATE INDEX ix_revision_subject_id_change ON revision (subject_id, change);
CREATE INDEX ix_saved_plan_wiki_id ON saved_plan (wiki_id);
CREATE INDEX ix_tombstone_transcript_id ON tombstone (transcript_id);
CREATE INDEX ix_transcript_content_hash ON transcript (content_hash);
CREATE INDEX ix_transcript_status ON transcript (status);
CREATE INDEX ix_transcript_wiki_id_created_at_id ON transcript (wiki_id, created_at, id);
CREATE INDEX ix_transcript_wiki_id_status_backlog_queued_at_id ON transcript (wiki_id, status, backlog, queued_at, id);
CREATE INDEX ix_alias_entity_id ON alias (entity_id);
CREATE INDEX ix_alias_wiki_id_key ON alias (wiki_id, "key");
CREATE INDEX ix_derivation_page_id_kind ON derivation (page_id, kind);
CREATE INDEX ix_derivation_transcript_id ON derivation (transcript_id);
CREATE INDEX ix_entity_page_id ON entity (page_id);
CREATE INDEX ix_entity_wiki_id ON entity (wiki_id);
CREATE INDEX ix_link_wiki_id_target ON link (wiki_id, target);
CREATE INDEX ix_mention_page_id ON mention (page_id);
CREATE INDEX ix_message_chain ON message (chain);
CREATE INDEX ix_message_first_chain ON message (first_chain);
CREATE INDEX ix_message_transcript_id_position ON message (transcript_id, position);
CREATE INDEX ix_statement_page_id_state ON statement (page_id, state);
CREATE INDEX ix_statement_successor_id ON statement (successor_id);
CREATE INDEX ix_statement_wiki_id_change ON statement (wiki_id, change);
CREATE INDEX ix_statement_wiki_id_text_hash ON statement (wiki_id, text_hash);
CREATE INDEX ix_timeline_page_id_at ON timeline (page_id, at);
CREATE INDEX ix_timeline_statement_id ON timeline (statement_id);
CREATE INDEX ix_timeline_transcript_id ON timeline (transcript_id);
CREATE INDEX ix_evidence_transcript_id_message ON evidence (transcript_id, message);
COMMIT;
