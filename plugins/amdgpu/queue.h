/* HSA has no ordered queue for both copies and kernels, so one is made of a chain of steps: each
 * has a completion signal and starts only after the step before it. Waiting for one step therefore
 * covers all earlier ones, and a ticket is just a step's number. */
#ifndef FERRY_PLUGINS_AMDGPU_QUEUE_H
#define FERRY_PLUGINS_AMDGPU_QUEUE_H

#include "amdgpu/amdgpu_plugin.h"

enum { STEP_RING_SIZE = 128, STEP_ARGUMENT_BYTES = 512 };

struct ticket {
    uint64_t step;
    uint64_t time_ns; /* zero unless it is timed and has completed */
};

/* A step's signal that steps of other queues wait for. It must not be reset before they are done.
 */
struct lent_signal {
    hsa_signal_t signal;
    atomic_uint holders;
};

struct step {
    /* Never shared between steps: where the bus has no atomics, the copy engine overwrites a
     * signal instead of decrementing it. */
    hsa_signal_t signal;
    struct ticket *timed_ticket;
    struct lent_signal *lent;    /* its own, or NULL */
    struct lent_signal *awaited; /* another queue's, or NULL */
    void *large_arguments; /* kept for reuse, once a kernel has needed more than the usual room */
    size_t large_argument_bytes;
};

struct ferry_queue {
    struct ferry_device *device;
    struct hardware_queue *hardware;
    char *arguments; /* STEP_ARGUMENT_BYTES for each step, then a word for fills */

    /* Steps count from 1. The ring restarts whenever the queue runs dry, so a queue that is mostly
     * idle creates only a few signals; a process can sleep on no more than 4,096. */
    uint64_t submitted;
    uint64_t completed; /* as far as the host has seen */
    uint64_t ring_start;
    uint64_t last_copy;
    bool last_is_packet;
    bool lent_to_user;
    uint64_t user_marker; /* the step that an unfinished wait put behind the user's packets */
    uint32_t pending_polls;
    struct step steps[STEP_RING_SIZE];

    uint64_t last_ticket;
    struct ticket tickets[FERRY_TICKET_WINDOW];
};

/* Readies the next step, whose signal is then 1. It exists only once it has been committed, by
 * queue_commit_copy or queue_submit_packet. */
enum ferry_status queue_prepare_step(struct ferry_queue *queue, struct step **step);

/* The signal that a copy in the prepared step must wait for, or NULL. */
const hsa_signal_t *queue_predecessor(struct ferry_queue *queue);
void queue_commit_copy(struct ferry_queue *queue);

/* Sends the prepared step's packet, and writes its header. */
enum ferry_status queue_submit_packet(struct ferry_queue *queue, hsa_packet_type_t type,
                                      union packet packet);

/* Room for the kernel arguments of the prepared step. */
enum ferry_status queue_argument_space(struct ferry_queue *queue, struct step *step, size_t bytes,
                                       void **space);

/* A pinned word, free for use while nothing else is in flight. */
uint32_t *queue_spare_word(struct ferry_queue *queue);

enum ferry_status amdgpu_create_queue(struct ferry_device *device, struct ferry_queue **queue);
void amdgpu_destroy_queue(struct ferry_queue *queue);
enum ferry_status amdgpu_mark(struct ferry_queue *queue, bool timed, uint64_t *ticket);
enum ferry_status amdgpu_follow(struct ferry_queue *queue, struct ferry_queue *leader,
                                uint64_t ticket);
enum ferry_status amdgpu_wait(struct ferry_queue *queue, uint64_t ticket,
                              enum ferry_wait_mode mode);
enum ferry_status amdgpu_ticket_time(struct ferry_queue *queue, uint64_t ticket, uint64_t *time_ns);

#endif
