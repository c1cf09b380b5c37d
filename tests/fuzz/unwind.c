/* Fuzzes the reader of frame descriptions, the programs in them, and the steps that those give.
 *
 * The input is a .debug_frame or an .eh_frame, by its first byte, and serves as the stack too. */
#include "fuzz.h"

#include "unwind/registers.h"

enum { STACK_START = 0x7000, MOST_FRAMES = 32, MOST_STEPS = 4, PLACES_IN_FRAME = 4 };

static bool take_steps(Task *task, const UserState *state, const RuleRow *row)
{
    CLEANUP(arena_destroy) Arena arena = {0};
    const Rules *rules = rules_create(task, &arena, row);
    TRY(rules);
    Registers registers = {state, .known = ((uint64_t)1 << REGISTER_COUNT) - 1,
                           .is_interrupted = true};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.values[i] = STACK_START + 8 * i;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        uint64_t sp;
        bool must_rise = registers_get(&registers, state->abi->sp, &sp) && !row->is_signal_frame &&
                         !registers.is_interrupted;
        if (registers_step(&registers, rules) != STEP_DONE)
            break;
        CHECK(!must_rise || registers.values[CFA] > sp);
        CHECK(registers.known >> CFA == 0);
    }
    return true;
}

static bool run_frames(Task *task, const EhFrame *frames, const UserState *state)
{
    uint64_t start = eh_frame_next_start(frames, 0);
    for (int i = 0; i < MOST_FRAMES && start != UINT64_MAX; i++) {
        FrameDescription frame = eh_frame_describe(frames, start);
        uint64_t size = frame.code.end - frame.code.start;
        for (uint64_t place = 0; size && place <= PLACES_IN_FRAME; place++) {
            RuleRow row;
            if (cfi_run(&frame, start + (size - 1) / PLACES_IN_FRAME * place, &row))
                TRY(take_steps(task, state, &row));
        }
        start = eh_frame_next_start(frames, start);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const MACHINES[] = {"x86_64", "i686", "aarch64", "riscv64"};
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    Cursor input = {.at = data, .left = size};
    unsigned choice = cursor_u8(&input);
    const Abi *abi = abi_of_process(MACHINES[choice % 4], choice % 4 != 1);
    CHECK(abi);
    UserState state = {true, abi, .stack_start = STACK_START, .stack_size = (uint32_t)input.left,
                       .stack = input.at};
    bool wide = abi->word_size == 8;
    Section section = {.name = ".eh_frame", .address = 0x100000, .contents = input};
    Elf elf = {.target.wide = wide, .sections = {&section, .size = 1}};
    CLEANUP(eh_frame_destroy) EhFrame frames = {0};
    CHECK(choice & 4 ? debug_frame_open(&task, &frames, wide, input)
                     : eh_frame_open(&task, &frames, &elf));
    CHECK(run_frames(&task, &frames, &state));
    return 0;
}
