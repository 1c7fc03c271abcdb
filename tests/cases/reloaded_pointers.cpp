// Each function has a twin that is not optimized. The program prints the names of those that differ from theirs.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>
using Bytes = std::vector<uint8_t>;

#define TWINS(name, parameters, ...) \
    [[gnu::noinline]] void name parameters { __VA_ARGS__ } \
    [[clang::optnone]] void plain_##name parameters { __VA_ARGS__ }

TWINS(gray, (const Bytes &in, Bytes &out),
    for (size_t i = 0; i < out.size(); i++) out[i] = (in[3 * i] * 77 + in[3 * i + 1] * 150 + in[3 * i + 2] * 29) >> 8;)

TWINS(digits, (const Bytes &in, std::string &out),
    for (size_t i = 0; i < in.size(); i++) {
        out[2 * i] = "0123456789abcdef"[in[i] >> 4];
        out[2 * i + 1] = "0123456789abcdef"[in[i] & 15];
    })

TWINS(rows, (std::vector<Bytes> &image, int width),
    for (size_t y = 0; y < image.size(); y++)
        for (int x = 0; x < width; x++) image[y][x] = image[y][x] * 3 / 4;)

// `data` may point at the struct's own bytes, so that the loop changes its size.
struct View { uint8_t bytes[64]; int size; uint8_t more[188]; uint8_t *data; };
TWINS(shrinking, (View *view), for (int i = 0; i < view->size; i++) view->data[i] = view->data[i] * 3 / 4;)

// The size is far too great at first, until the loop overwrites it.
struct Sized { uint8_t bytes[256]; size_t size; };
[[gnu::noinline]] void unbounded(uint8_t *out, const uint8_t *__restrict in, const size_t *size) {
    for (size_t i = 0; i < *size; i++) out[i] = in[i] * 77 / 255;
}

int main() {
    static Sized sized{{}, SIZE_MAX}, zeros;
    unbounded((uint8_t *)&sized, (uint8_t *)&zeros, &sized.size);
    if (sized.size) puts("unbounded");

    for (int n = 0; n < 200; n++) {
        Bytes in(3 * n), first(n), second(n);
        for (int i = 0; i < 3 * n; i++) in[i] = i * i * 31 + n;
        gray(in, first), plain_gray(in, second);
        if (first != second) puts("gray");

        std::string text(6 * n, ' '), plain_text = text;
        digits(in, text), plain_digits(in, plain_text);
        if (text != plain_text) puts("digits");

        std::vector<Bytes> image(3, in), plain_image = image;
        rows(image, n), plain_rows(plain_image, n);
        if (image != plain_image) puts("rows");

        View views[2];
        for (View &view : views) memset(&view, 200, sizeof view), view.size = n, view.data = (uint8_t *)&view + n % 2 * 68;
        for (View &view : views) view.size -= n % 2 * n / 4;
        shrinking(&views[0]), plain_shrinking(&views[1]);
        if (memcmp(&views[0], &views[1], 256)) puts("shrinking");
    }
}
