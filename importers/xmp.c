/* Writing a photo's labels as the keywords of an XMP sidecar. */
#include "importers/xmp.h"

#include "common/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *xmp_sidecar_path(const stipple_photo *photo, const char *folder, bool by_stem)
{
    char *original = stipple_path_bytes(photo->path), *path = NULL;
    if (!original)
        return NULL;
    char *dot = strrchr(original, '.');
    if (by_stem && dot && !strchr(dot, '/'))
        *dot = '\0';
    if (asprintf(&path, "%s%s.xmp", folder ? folder : "", original) < 0)
        path = NULL;
    free(original);
    return path;
}

/* XML has no way to write a control character, U+FFFE or U+FFFF. `text` is valid UTF-8. */
static void write_escaped(FILE *stream, const char *text)
{
    for (; *text; text++)
        if (strchr("&<>", *text)) {
            fprintf(stream, "&#%d;", *text);
        } else if (strncmp(text, "\xef\xbf", 2) == 0 && (unsigned char)text[2] >= 0xbe) {
            fputs("\xef\xbf\xbd", stream);
            text += 2;
        } else {
            fputc((unsigned char)*text < ' ' ? ' ' : *text, stream);
        }
}

/* SQL can store a label that is not UTF-8. Its stray bytes become private characters, as a path's do. */
static stipple_status write_label(FILE *stream, const char *label, stipple_error *error)
{
    char *bytes = stipple_path_bytes(label), *text = bytes ? stipple_path_text(bytes) : NULL;
    free(bytes);
    if (!text)
        return FAIL_NO_MEMORY(error);
    write_escaped(stream, text);
    free(text);
    return STIPPLE_OK;
}

static stipple_status write_packet(FILE *stream, const stipple_photo *photo, stipple_error *error)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<x:xmpmeta xmlns:x=\"adobe:ns:meta/\">\n"
          " <rdf:RDF xmlns:rdf=\"http://www.w3.org/1999/02/22-rdf-syntax-ns#\">\n"
          "  <rdf:Description rdf:about=\"\" xmlns:dc=\"http://purl.org/dc/elements/1.1/\">\n"
          "   <dc:subject>\n"
          "    <rdf:Bag>\n",
          stream);
    for (size_t i = 0; i < photo->label_count; i++) {
        fputs("     <rdf:li>", stream);
        TRY(write_label(stream, photo->labels[i], error));
        fputs("</rdf:li>\n", stream);
    }
    fputs("    </rdf:Bag>\n   </dc:subject>\n  </rdf:Description>\n </rdf:RDF>\n</x:xmpmeta>\n", stream);
    return STIPPLE_OK;
}

/* A folder that cannot be made shows when its file is opened. */
static stipple_status make_folders_of(const char *path, stipple_error *error)
{
    char *folder = strdup(path);
    if (!folder)
        return FAIL_NO_MEMORY(error);
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0777);
    }
    free(folder);
    return STIPPLE_OK;
}

stipple_status xmp_write_sidecar(stipple_output_batch *batch, const char *path, const stipple_photo *photo,
                                 stipple_error *error)
{
    stipple_output *output;
    if (stipple_output_batch_open(batch, path, &output, error) != STIPPLE_OK) {
        TRY(make_folders_of(path, error));
        TRY(stipple_output_batch_open(batch, path, &output, error));
    }
    return stipple_output_close(&output, 1, write_packet(stipple_output_stream(output), photo, error), error);
}
