// Package placement says where the trials of a tuning run or a sweep run.
package placement

// Options choose the place. The zero value is this machine, one trial at a time.
type Options struct {
	// Devices runs one trial at a time on each of these GPUs of this machine,
	// named by nvidia-smi's index or by UUID.
	Devices []string
	// Slurm, if set, runs trials as job arrays. All nodes must see the spec's
	// folder and the output under the same paths.
	Slurm *Slurm
}

// Slurm holds what is passed to sbatch, and bounds on what is submitted.
type Slurm struct {
	// These are sbatch's options of the same names. Empty ones are left out.
	Partition, Account, GPUs, GRES, Constraint string
	// Args are more options for sbatch, each with its value: "--time=10".
	Args []string
	// MaxTasks bounds the tasks in the queue at once; 0 means [DefaultMaxTasks].
	MaxTasks int
	// Retries is how often a lost task is submitted again.
	Retries int
	// Program is the tracepact that the nodes run; empty for the one on their PATH.
	Program string
	// Notify, if set, is told of submissions, waits and losses.
	Notify func(message string)
}

// DefaultMaxTasks is the default of [Slurm.MaxTasks].
const DefaultMaxTasks = 16
