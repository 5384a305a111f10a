# Makes the namespace if it is missing. The server's port opens some seconds before it can answer.
set -u

for _ in $(seq 60); do
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 72h || sleep 2
done
echo "Temporal at $TEMPORAL_ADDRESS did not make the namespace. See: docker compose logs temporal" >&2
exit 1
