-- Run once, when PostgreSQL's volume is new. Neither role is a superuser, or can enter the other's databases.
\getenv app_password APP_DATABASE_PASSWORD
\getenv temporal_password TEMPORAL_DATABASE_PASSWORD

CREATE ROLE wikifold LOGIN PASSWORD :'app_password';
CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';

CREATE DATABASE wikifold OWNER wikifold;
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;
REVOKE ALL ON DATABASE wikifold, temporal, temporal_visibility FROM PUBLIC;
