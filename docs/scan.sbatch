#!/bin/bash
#SBATCH --array=0-3
#SBATCH --cpus-per-task=1
#SBATCH --time=1:00:00

ebmc simulate cubic-glass.ebm --scan L=4,6 --scan disorder=1:40:40 --out run --resume \
    --shard "$SLURM_ARRAY_TASK_ID/4" --threads "$SLURM_CPUS_PER_TASK"
