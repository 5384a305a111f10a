# Makes the namespace and its search attributes if they are missing.
# The server's port opens some seconds before it can answer.
set -u

for _ in $(seq 60); do
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 72h
  temporal operator search-attribute create --namespace "$TEMPORAL_NAMESPACE" \
    --name WikiId --type Keyword --name FilingState --type Keyword --name FailedTranscripts --type Int && exit 0
  sleep 2
done
echo "Temporal at $TEMPORAL_ADDRESS did not set up the namespace. See: docker compose logs temporal" >&2
exit 1
