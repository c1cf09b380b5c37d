// Makes a picture from noise, and compresses it in three ways, all with stb's libraries.
#ifndef __clang_analyzer__ // Their code isn't ours to check.
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_PERLIN_IMPLEMENTATION
#define STB_DXT_IMPLEMENTATION
#endif
#include <string.h>

#include "stb/stb_dxt.h"
#include "stb/stb_image_write.h"
#include "stb/stb_perlin.h"

#define JOB __attribute__((noinline))
enum { SIDE = 256 };
unsigned char pixels[SIDE * SIDE * 4];
long written;

static void discard(void *context, void *data, int size)
{
    (void)context;
    (void)data;
    written += size;
}

JOB void paint(void)
{
    for (int i = 0; i < SIDE * SIDE * 4; i++) {
        int x = i / 4 % SIDE;
        int y = i / 4 / SIDE;
        float noise = stb_perlin_noise3((float)x / 90, (float)y / 90, (float)(i % 4), 0, 0, 0);
        pixels[i] = (unsigned char)(128 + 9 * noise);
    }
}

JOB void write_dxt(void)
{
    unsigned char block[8];
    for (int i = 0; i < SIDE * SIDE * 4; i += 64) {
        stb_compress_dxt_block(block, pixels + i, 0, STB_DXT_HIGHQUAL);
        written += block[0];
    }
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        paint();
    for (int i = 0; i < 5; i++)
        stbi_write_png_to_func(discard, 0, SIDE, SIDE, 4, pixels, 0);
    for (int i = 0; i < 16; i++)
        stbi_write_jpg_to_func(discard, 0, SIDE, SIDE, 4, pixels, 95);
    for (int i = 0; i < 12; i++)
        write_dxt();
}
