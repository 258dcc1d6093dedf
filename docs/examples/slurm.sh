#!/usr/bin/env bash
# Runs a comparison as a Slurm job array: slurm.sh SHARDS FOLDER ARGUMENTS_OF_COMPARE...
# The report and the jobs' logs go into FOLDER, which all nodes must see.
set -euo pipefail
shards=$1 folder=$(realpath -m "$2")
shift 2
mkdir -p "$folder"

array=$(sbatch --parsable --array="0-$((shards - 1))" --cpus-per-task="${CPUS:-1}" --requeue \
  --output="$folder/shard-%a.log" /dev/stdin "$shards" "$folder" "$@" <<'JOB'
#!/usr/bin/env bash
shard=$SLURM_ARRAY_TASK_ID/$1 part=$2/part-$SLURM_ARRAY_TASK_ID.json
shift 2
[ -e "$part" ] || twinlens compare "$@" --threads "$SLURM_CPUS_PER_TASK" --shard "$shard" --json "$part"
JOB
)

sbatch --dependency="afterany:$array" --output="$folder/merge.log" /dev/stdin "$folder" <<'JOB'
#!/usr/bin/env bash
twinlens merge "$1"/part-*.json --json "$1/report.json"
JOB
