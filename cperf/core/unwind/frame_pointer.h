/* The step to a caller where there are no rules. */
#pragma once

#include "unwind/sites.h"

/* The sample that is being unwound, and the frame that it has come to. */
typedef struct {
    Places *places;
    const Sample *sample;
    Registers registers;
    bool follows_chain; /* whether the step to this frame was by frame pointer */
} Unwinding;

/* Finds a user's address, and strips any signature from it. False if it is in no code. */
bool locate_code(Places *places, const Sample *sample, bool may_be_signed, uint64_t address,
                 ImageOffset *place);

/* `place` is where the frame's pc is, and `site` what is known of that. */
Step frame_pointer_step(Unwinding *unwinding, const Site *site, ImageOffset place);
