/* Making lists and dicts of counts from the core's results. */
#pragma once

#include "binding.h"

typedef struct {
    const cperf_profile *profile;
    PyObject *event_names; /* a dict by index, so that all counts share their keys */
    void *context;         /* for a MakeItem */
    const void *items;     /* what a list is being made of */
    int collector_was_on;
} Maker;

#define MAKER(name, profile) __attribute__((cleanup(maker_end))) Maker name = maker_begin(profile)

Maker maker_begin(const cperf_profile *profile);
void maker_end(Maker *maker);

typedef PyObject *MakeItem(const Maker *maker, size_t index);

PyObject *list_of(const Maker *outer, const void *items, size_t count, MakeItem *make);

/* From event names to periods, or else to samples. */
PyObject *counts_dict(const Maker *maker, cperf_counts counts, bool periods);
bool fill_counts(const Maker *maker, PyObject *dict, cperf_counts counts, bool periods);
