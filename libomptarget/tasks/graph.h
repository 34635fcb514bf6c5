/* A job's way through its states. All of it needs the scope's lock. */
#ifndef FERRY_TASKS_GRAPH_H
#define FERRY_TASKS_GRAPH_H

#include "tasks/places.h"

/* Gives a new job its predecessors, and makes it ready if it can start. */
void graph_add(struct job *job, struct dependences dependences);

/* The oldest ready job, now running, or NULL. */
struct job *graph_take(struct scope *scope);

/* For a job that has gone into a chain, where others may follow it. */
void graph_open(struct job *job);

/* Ends a job, whose predecessors must have ended, and recycles it. */
void graph_end(struct job *job);

/* Asks for the job's unfinished predecessors to be retired as soon as they are complete. */
void graph_want_predecessors(const struct job *job);

/* Records whether the job's function went to a device that other work can be queued behind. */
void graph_note_device(const struct job *job, bool can_follow);

#endif
