// Writes, parses and searches a document with RapidJSON.
#include <string>

#include "rapidjson/document.h"
#include "rapidjson/prettywriter.h"

#define JOB __attribute__((noinline))
volatile long sink;

JOB std::string write_document()
{
    rapidjson::StringBuffer buffer;
    rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(buffer);
    writer.SetIndent(' ', 24);
    writer.StartObject();
    for (int i = 1; i < 500; i++) {
        writer.Key((std::string(size_t(1 + i % 97), 'k') + std::to_string(i)).c_str());
        writer.StartArray();
        for (int j = 1; j < 4; j++)
            writer.Double(i / 7.0 / j);
        writer.EndArray();
    }
    writer.EndObject();
    return buffer.GetString();
}

JOB void look_up(rapidjson::Document &document)
{
    for (auto &member : document.GetObject())
        sink = document.FindMember(member.name)->value.Size();
}

int main()
{
    for (int turn = 0; turn < 120; turn++) {
        rapidjson::Document document;
        document.Parse(write_document().c_str());
        look_up(document);
    }
}
